/* An ordinary day: what each firing costs the library's threads at rates far below its limit. The
 * calling thread paces the work, and what it uses is left out. */
#include "bench/harness/usage.h"
#include "bench/workloads/workloads.h"

/* From the last arming to the first deadline, where timers are armed beforehand. */
#define LEAD (20 * MS)
#define LEAD_PER_TIMER (1 * US)

#define PATIENCE (10 * SECOND)

/* The pass that counts system calls is this many times shorter than the timed one. */
enum { COUNTED_SHARE = 4 };

struct pass {
    int64_t interval; /* Between firings, on average. */
    size_t count;
    struct peer_timer *timers;
    struct probe *probes;
    int64_t fired_before;
};

/* Arms all the probes of a pass, and returns what that and their firing used. */
typedef struct usage pacer(const struct pass *pass);

/* Sleeps through the firings, so that the pacing thread does not disturb them. */
static void await_firings(const struct pass *pass, int64_t last_deadline) {
    sleep_until(last_deadline);
    group_await(GROUP_PROBES, pass->fired_before + (int64_t)pass->count, clock_now() + PATIENCE);
}

static void arm(const struct pass *pass, size_t index, int64_t deadline) {
    pass->probes[index].deadline = deadline;
    peer_at(timer_at(pass->timers, index), deadline, &pass->probes[index]);
}

static struct usage pace_evenly(const struct pass *pass) {
    const struct usage before = usage_now();
    const int64_t first = clock_now() + LEAD + (int64_t)pass->count * LEAD_PER_TIMER;
    for (size_t i = 0; i < pass->count; i++) {
        arm(pass, i, first + (int64_t)i * pass->interval);
    }
    await_firings(pass, pass->probes[pass->count - 1].deadline);
    return usage_since(before);
}

static struct usage pace_live(const struct pass *pass) {
    const struct usage before = usage_now();
    const int64_t began = clock_now();
    uint64_t random = 0;
    for (size_t i = 0; i < pass->count; i++) {
        sleep_until(began + (int64_t)i * pass->interval);
        arm(pass, i, clock_now() + random_in(&random, PROBE_DELAY_MIN, PROBE_DELAY_MAX));
    }
    await_firings(pass, clock_now() + PROBE_DELAY_MAX);
    return usage_since(before);
}

/* Only the armings count: the timers fire after the last, in the reverse order. */
static struct usage pace_earliest(const struct pass *pass) {
    const struct usage before = usage_now();
    const int64_t began = clock_now();
    const int64_t last = began + 2 * (int64_t)pass->count * pass->interval + LEAD;
    for (size_t i = 0; i < pass->count; i++) {
        arm(pass, i, last - (int64_t)i * pass->interval);
        sleep_until(began + (int64_t)(i + 1) * pass->interval);
    }
    const struct usage used = usage_since(before);
    await_firings(pass, last);
    return used;
}

/* The probes that the repeating timer has yet to fill. Its callbacks never overlap. */
static struct { struct probe *next, *end; } repeats;

bool timer_repeated(int64_t deadline) {
    struct probe *probe = repeats.next++;
    must(probe < repeats.end, "stopping the repeating timer");
    const bool again = repeats.next < repeats.end;
    probe->deadline = deadline;
    timer_fired(probe);
    return again;
}

__attribute__((weak)) void peer_every(struct peer_timer *timer, int64_t period) {
    (void)timer;
    (void)period;
    must(false, "finding a repeating timer in this adapter");
}

static struct usage pace_repeat(const struct pass *pass) {
    repeats.next = pass->probes;
    repeats.end = pass->probes + pass->count;
    const struct usage before = usage_now();
    peer_every(pass->timers, pass->interval);
    await_firings(pass, clock_now() + (int64_t)pass->count * pass->interval);
    return usage_since(before);
}

static struct pass pass_create(int64_t interval, int64_t duration) {
    const size_t count = (size_t)(duration / interval);
    return (struct pass){.interval = interval,
                         .count = count,
                         .timers = timers_create(count),
                         .probes = probes_create(count, GROUP_PROBES),
                         .fired_before = group_fired(GROUP_PROBES)};
}

/* Counting system calls costs time, so it has a pass of its own, which also warms up. */
static void measure_day(const struct run *run, pacer *pace, int64_t interval, int64_t duration) {
    const struct pass counted = pass_create(interval, duration / COUNTED_SHARE);
    const bool counting = calls_begin();
    const int64_t calls = pace(&counted).calls;
    calls_end();
    if (counting) {
        RECORD(run, "calls", (int64_t)counted.count, calls);
    }

    const struct pass timed = pass_create(interval, duration);
    const int64_t began = clock_now();
    const struct usage used = pace(&timed);
    group_check(run, GROUP_PROBES, counted.fired_before, (int64_t)(counted.count + timed.count));
    RECORD(run, "cpu", (int64_t)timed.count, used.cpu);
    RECORD(run, "switches", (int64_t)timed.count, used.switches);
    probes_record(run, "probes", timed.probes, timed.count, began);
}

void step_day_1k(const struct run *run) {
    measure_day(run, pace_evenly, 1 * MS, probing_time(run));
}

void step_day_10k(const struct run *run) {
    measure_day(run, pace_evenly, 100 * US, probing_time(run));
}

void step_day_100k(const struct run *run) {
    measure_day(run, pace_evenly, 10 * US, probing_time(run));
}

void step_day_live(const struct run *run) {
    measure_day(run, pace_live, 100 * US, probing_time(run));
}

void step_day_repeat(const struct run *run) {
    measure_day(run, pace_repeat, 1 * MS, probing_time(run));
}

/* It arms for one phase, and fires for another. */
void step_day_earliest(const struct run *run) {
    measure_day(run, pace_earliest, 100 * US, run->phase);
}
