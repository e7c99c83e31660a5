/* Counts firings, each thread for itself. */
#include "bench/harness/firing.h"

#include <stdalign.h>

#include "bench/peers/peer.h"

enum { FIRING_THREADS_MAX = 256 };
#define POLL_INTERVAL (1 * MS)
#define PATIENCE (10 * SECOND)

struct tally {
    alignas(APART) _Atomic int64_t fired[GROUPS]; /* Written by one thread. */
};

static struct tally tallies[FIRING_THREADS_MAX];
static _Atomic int tallies_taken;
static _Thread_local struct tally *own_tally;

void timer_fired(void *arg) {
    size_t group = (uintptr_t)arg;
    if (group >= GROUPS) {
        struct probe *probe = arg;
        must(!probe->started, "firing a probe only once"); /* Or it could stand in for another. */
        atomic_store_explicit(&probe->started, clock_now(), memory_order_relaxed);
        group = probe->group;
    }
    if (!own_tally) {
        const int index = tallies_taken++;
        must(index < FIRING_THREADS_MAX, "finding a tally for this thread");
        own_tally = &tallies[index];
    }
    _Atomic int64_t *fired = &own_tally->fired[group];
    /* Release: whoever reads this count in group_fired may reuse the timer and read the probe. */
    atomic_store_explicit(fired, atomic_load_explicit(fired, memory_order_relaxed) + 1,
                          memory_order_release);
}

struct probe *probes_create(size_t count, size_t group) {
    struct probe *probes = allocate_zeroed(count, sizeof *probes);
    for (size_t i = 0; i < count; i++) {
        probes[i].group = group;
    }
    return probes;
}

int64_t group_fired(size_t group) {
    int64_t fired = 0;
    for (int i = 0; i < tallies_taken; i++) {
        fired += tallies[i].fired[group];
    }
    return fired;
}

__attribute__((weak)) void peer_wait_until(int64_t deadline) {
    sleep_until(deadline);
}

int64_t group_await(size_t group, int64_t total, int64_t limit) {
    int64_t unfinished = 0;
    while (unfinished < limit) {
        const int64_t now = clock_now();
        if (group_fired(group) >= total) {
            break;
        }
        unfinished = now;
        peer_wait_until(clock_now() + POLL_INTERVAL);
    }
    return unfinished;
}

void group_check(const struct run *run, size_t group, int64_t before, int64_t expected) {
    group_await(group, before + expected, clock_now() + PATIENCE);
    RECORD(run, "count", expected, group_fired(group) - before);
}

void probes_record(const struct run *run, const char *field, const struct probe *probes,
                   size_t count, int64_t origin) {
    int64_t *times = allocate_zeroed(2 * count, sizeof *times);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (probes[i].started) {
            times[used++] = probes[i].deadline - origin;
            times[used++] = probes[i].started - origin;
        }
    }
    record_list(run, field, times, used);
    free(times);
}
