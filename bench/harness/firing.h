/* What timer_fired does. Its argument is either a group, whose count goes up on the
 * firing thread alone, or a probe, which also notes the time. */
#ifndef BENCH_FIRING_H
#define BENCH_FIRING_H

#include <stdatomic.h>

#include "bench/harness/basics.h"
#include "bench/harness/step.h"

/* The groups from GROUP_BATCHES on are for the fire workload. */
enum { BATCH_GROUPS = 256 };
enum { GROUP_MAIN, GROUP_PROBES, GROUP_BATCHES, GROUPS = GROUP_BATCHES + BATCH_GROUPS };

/* Timers that do not fire during a step. */
#define STANDING_DELAY_MIN (60 * SECOND)
#define STANDING_DELAY_MAX (3600 * SECOND)

/* Timers that are cancelled or moved first. */
#define CHURN_DELAY_MIN (1 * SECOND)
#define CHURN_DELAY_MAX (30 * SECOND)

/* Time for a library to finish what it does in the background. */
#define SETTLING_TIME (50 * MS)

/* The stream of probes that measures lateness. */
#define PROBE_DELAY_MIN (1 * MS)
#define PROBE_DELAY_MAX (50 * MS)
enum { PROBES_PER_MS = 10 };

struct probe {
    int64_t deadline;
    _Atomic int64_t started; /* 0 until it fires. */
    size_t group;
};

static inline void *group_arg(size_t group) {
    return (void *)(uintptr_t)group;
}

/* An array of probes in `group`. It is never freed: a faulty library may yet fire one. */
struct probe *probes_create(size_t count, size_t group);

/* Firings since the process started. */
int64_t group_fired(size_t group);

/* Waits until the group has fired `total` times or `limit` has come. Returns the last time at
 * which it saw that some had not, or 0. */
int64_t group_await(size_t group, int64_t total, int64_t limit);

/* Waits for `expected` firings beyond `before`, and records "count": expected and seen. */
void group_check(const struct run *run, size_t group, int64_t before, int64_t expected);

/* Records `field`: for each probe that fired, its deadline and its start, counted from `origin`. */
void probes_record(const struct run *run, const char *field, const struct probe *probes,
                   size_t count, int64_t origin);

/* How long probes are armed for, where nothing else decides that. */
static inline int64_t probing_time(const struct run *run) {
    return 2 * run->phase;
}

#endif
