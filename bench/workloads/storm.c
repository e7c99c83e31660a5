/* Many timers due together: alone, and in the middle of a scheduler's steady load. */
#include "bench/workloads/workloads.h"

#define SPREAD (1 * MS)
#define QUIET_PER_TIMER (1 * US) /* A second for a million. */
enum { TIMERS_PER_PROBE = 1000, REHEARSAL_SHARE = 16 };
enum { REPLAY_PER_SECOND = 11600, REPLAY_PENDING_FACTOR = 5, REPLAY_TAIL_SHARE = 4 };

static int64_t quiet_time(const struct run *run) {
    return (int64_t)run->timers * QUIET_PER_TIMER;
}

__attribute__((weak)) void peer_at_jittered(struct peer_timer *timer, int64_t deadline,
                                            int64_t jitter, void *arg) {
    static uint64_t random;
    peer_at(timer, deadline + random_in(&random, 0, jitter), arg);
}

/* Predicts how long arming will take, so that every library gets the same quiet time after it. */
static int64_t rehearse(const struct run *run, struct peer_timer *timers) {
    const size_t count = run->timers / REHEARSAL_SHARE;
    const int64_t began = clock_now();
    for (size_t i = 0; i < count; i++) {
        peer_at(timer_at(timers, i), began + STANDING_DELAY_MIN, group_arg(GROUP_MAIN));
    }
    const int64_t elapsed = clock_now() - began;
    for (size_t i = 0; i < count; i++) {
        peer_cancel(timer_at(timers, i));
    }
    return elapsed * REHEARSAL_SHARE;
}

void storm_arm(const struct run *run, struct storm *storm) {
    struct peer_timer *timers = timers_create(run->timers);
    storm->probes = probes_create(run->timers / TIMERS_PER_PROBE + 1, GROUP_MAIN);
    storm->fired_before = group_fired(GROUP_MAIN);
    const int64_t arming_time = rehearse(run, timers);
    storm->instant = clock_now() + arming_time + quiet_time(run);

    uint64_t random = 0;
    for (size_t i = 0; i < run->timers; i++) {
        const int64_t deadline = storm->instant + random_in(&random, 0, storm->spread);
        void *arg = group_arg(GROUP_MAIN);
        if (i == storm->probe_count * TIMERS_PER_PROBE) {
            struct probe *probe = &storm->probes[storm->probe_count++];
            probe->deadline = deadline;
            arg = probe;
        }
        if (storm->jitter) {
            peer_at_jittered(timer_at(timers, i), deadline, storm->jitter, arg);
        } else {
            peer_at(timer_at(timers, i), deadline, arg);
        }
    }
    RECORD(run, "quiet", storm->instant - clock_now());
}

/* The storm ends with its last probe, or when callbacks were last seen missing, if that is later.
 * One that outlasts its quiet time is "capped": left unfinished. */
void storm_finish(const struct run *run, const struct storm *storm) {
    const int64_t total = storm->fired_before + (int64_t)run->timers;
    const int64_t limit = storm->instant + storm->spread + storm->jitter + quiet_time(run);
    peer_wait_until(storm->instant);
    const int64_t unfinished = group_await(GROUP_MAIN, total, limit);
    RECORD(run, unfinished < limit ? "unfinished" : "capped", unfinished - storm->instant);
    if (unfinished < limit) {
        group_check(run, GROUP_MAIN, storm->fired_before, (int64_t)run->timers);
    }
    probes_record(run, "storm", storm->probes, storm->probe_count, storm->instant);
}

static void measure_storm(const struct run *run, int64_t spread) {
    struct storm storm = {.spread = spread};
    storm_arm(run, &storm);
    storm_finish(run, &storm);
}

void step_storm_instant(const struct run *run) {
    measure_storm(run, 0);
}

void step_storm_spread(const struct run *run) {
    measure_storm(run, SPREAD);
}

/* The steady load is probes until a while after the spike, and plain timers that are never reached
 * beyond that. */
static void replay(const struct run *run, int64_t jitter) {
    const int64_t interval = SECOND / REPLAY_PER_SECOND;
    static bool loaded;
    if (!loaded) {
        const size_t pending = run->timers * REPLAY_PENDING_FACTOR;
        timers_arm(pending, STANDING_DELAY_MIN, STANDING_DELAY_MIN + (int64_t)pending * interval);
        loaded = true;
    }
    struct storm spike = {.jitter = jitter};
    storm_arm(run, &spike);

    const int64_t last = spike.instant + jitter + quiet_time(run) / REPLAY_TAIL_SHARE;
    const int64_t span = last - clock_now() - SETTLING_TIME;
    const size_t count = span > 0 ? (size_t)(span / interval) : 0;
    struct peer_timer *timers = timers_create(count);
    struct probe *probes = probes_create(count, GROUP_PROBES);
    const int64_t fired_before = group_fired(GROUP_PROBES);
    for (size_t i = 0; i < count; i++) {
        probes[i].deadline = last - (int64_t)(count - i) * interval;
        peer_at(timer_at(timers, i), probes[i].deadline, &probes[i]);
    }

    storm_finish(run, &spike);
    group_check(run, GROUP_PROBES, fired_before, (int64_t)count);
    probes_record(run, "probes", probes, count, spike.instant);
}

void step_replay(const struct run *run) {
    replay(run, 0);
}

void step_replay_jitter(const struct run *run) {
    replay(run, quiet_time(run));
}
