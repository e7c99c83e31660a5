/* How late a heartbeat is while the pool is overloaded. */
#include "bench/features/features.h"

#define PERIOD (10 * MS)
enum { BEATS_MAX = 10000, BLOCKERS = 64, BLOCKED_PHASES = 5 };

static struct probe beats[BEATS_MAX];
static size_t beat_count; /* Written by the heartbeat's callback. */
static tick_timer heartbeat;
static _Atomic int64_t latest_deadline;

static void beat(void *unused, const tick_event *event) {
    (void)unused;
    must(beat_count < BEATS_MAX, "finding room for a beat");
    beats[beat_count].started = clock_now();
    beats[beat_count++].deadline = event->deadline;
    latest_deadline = event->deadline;
}

/* It catches up, so that a stall counts once for each period that it lasts. */
static void heartbeat_start(int64_t overload_begins) {
    const tick_spec spec = {.callback = beat,
                            .when = overload_begins + PERIOD,
                            .period = PERIOD,
                            .flags = heartbeat_urgency | TICK_ABSOLUTE | TICK_CATCH_UP};
    must(tick_schedule(service, &spec, &heartbeat) == 0, "tick_schedule");
}

/* Waits for the `count` callbacks of the overload, and records the beats due until then. */
static void heartbeat_finish(const struct run *run, size_t count) {
    group_check(run, GROUP_MAIN, 0, (int64_t)count);
    for (const int64_t end = clock_now(); latest_deadline + PERIOD <= end;) {
        sleep_for(MS);
    }
    must(tick_cancel_wait(service, heartbeat, TICK_NEVER, NULL) == 0, "tick_cancel_wait");
    probes_record(run, "probes", beats, beat_count, beats[0].deadline);
}

static void behind_burst(const struct run *run, bool in_lanes) {
    struct population burst = {.service = service,
                               .spec = {.callback = fire_slowly, .lane = in_lanes},
                               .count = run->timers};
    const int64_t instant = population_arm_soon(run, &burst);
    heartbeat_start(instant);
    sleep_until(instant);
    heartbeat_finish(run, burst.count);
}

void step_heartbeat_burst(const struct run *run) {
    behind_burst(run, false);
}

void step_heartbeat_lanes(const struct run *run) {
    behind_burst(run, true);
}

static int64_t blocked_until;
static _Atomic int blockers_started;

static void block(void *arg, const tick_event *event) {
    blockers_started++;
    sleep_until(blocked_until);
    fire_quickly(arg, event);
}

void step_heartbeat_blocked(const struct run *run) {
    const int64_t began = clock_now();
    blocked_until = began + BLOCKED_PHASES * run->phase;
    population_arm(
        &(struct population){.service = service, .spec.callback = block, .count = BLOCKERS});
    heartbeat_start(began);
    sleep_for(run->phase);
    must(blockers_started < BLOCKERS || clock_now() >= blocked_until, "blocking every worker");
    sleep_until(blocked_until);
    heartbeat_finish(run, BLOCKERS);
}
