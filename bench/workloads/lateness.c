/* How late a steady stream of timers fires, alone and while the library is busy. */
#include "bench/workloads/workloads.h"

#define CASCADE_SPREAD (100 * MS)

/* Arms probes for `duration`, but none that would be due after `last`. */
static void probe_for(const struct run *run, int64_t duration, int64_t last) {
    const size_t rounds = duration > 0 ? (size_t)(duration / MS) : 0;
    struct peer_timer *timers = timers_create(rounds * PROBES_PER_MS);
    struct probe *probes = probes_create(rounds * PROBES_PER_MS, GROUP_PROBES);
    const int64_t fired_before = group_fired(GROUP_PROBES);
    const int64_t began = clock_now();
    uint64_t random = 0;
    size_t count = 0;
    for (size_t round = 0; round < rounds; round++) {
        peer_wait_until(began + (int64_t)round * MS);
        for (int i = 0; i < PROBES_PER_MS; i++) {
            struct probe *probe = &probes[count];
            probe->deadline = clock_now() + random_in(&random, PROBE_DELAY_MIN, PROBE_DELAY_MAX);
            if (probe->deadline <= last) {
                peer_at(timer_at(timers, count++), probe->deadline, probe);
            }
        }
    }
    group_check(run, GROUP_PROBES, fired_before, (int64_t)count);
    probes_record(run, "probes", probes, count, began);
}

void step_lateness(const struct run *run) {
    probe_for(run, probing_time(run), INT64_MAX);
}

void step_busy_churn(const struct run *run) {
    beside_churn(run, step_lateness);
}

/* Probes until a storm begins: by then a wheel must have moved all of it down its levels. */
void step_busy_cascade(const struct run *run) {
    struct storm storm = {.spread = CASCADE_SPREAD};
    storm_arm(run, &storm);
    probe_for(run, storm.instant - clock_now(), storm.instant);
    storm_finish(run, &storm);
}

static void cancel_standing(struct hand *hand) {
    hand_ready(hand);
    sleep_for(PROBE_DELAY_MAX); /* Until probes fire at their full rate. */
    for (size_t i = 0; i < hand->crew->run->timers; i++) {
        peer_cancel(timer_at(hand->crew->job, i));
    }
}

/* Must be the last step, as it cancels the standing timers. */
void step_busy_compact(const struct run *run) {
    must(run->threads == 1, "running busy-compact on several threads");
    struct crew crew = {.run = run, .work = cancel_standing, .job = standing_timers(run)};
    crew_start(&crew);
    step_lateness(run);
    crew_stop(&crew);
}
