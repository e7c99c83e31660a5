/* The workloads, and what they share. bench/README.md describes each. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "bench/harness/crew.h"
#include "bench/harness/firing.h"
#include "bench/peers/peer.h"

/* An array of prepared timers. It is never freed: a library may refer to a timer that has ended. */
struct peer_timer *timers_create(size_t count);

static inline struct peer_timer *timer_at(struct peer_timer *timers, size_t index) {
    return (struct peer_timer *)((char *)timers + index * peer_timer_size);
}

/* Arms `count` new timers with random delays in [low, high). */
struct peer_timer *timers_arm(size_t count, int64_t low, int64_t high);

/* The run->timers far timers that stand behind churn. The first call arms them. */
struct peer_timer *standing_timers(const struct run *run);

/* Runs `body` while one thread churns. */
void beside_churn(const struct run *run, void (*body)(const struct run *run));

/* Many timers due at about one instant, a quiet time after the last was armed. */
struct storm {
    int64_t spread; /* Deadlines are scattered over this by the caller, */
    int64_t jitter; /* or over this by the library. */

    int64_t instant;
    int64_t fired_before;
    struct probe *probes;
    size_t probe_count;
};

void storm_arm(const struct run *run, struct storm *storm);

/* Waits for the last callback, and records when that came. */
void storm_finish(const struct run *run, const struct storm *storm);

void step_day_1k(const struct run *run);
void step_day_10k(const struct run *run);
void step_day_100k(const struct run *run);
void step_day_live(const struct run *run);
void step_day_repeat(const struct run *run);
void step_day_earliest(const struct run *run);
void step_memory(const struct run *run);
void step_churn(const struct run *run);
void step_churn_at(const struct run *run);
void step_churn_old(const struct run *run);
void step_reset(const struct run *run);
void step_fire(const struct run *run);
void step_storm_instant(const struct run *run);
void step_storm_spread(const struct run *run);
void step_replay(const struct run *run);
void step_replay_jitter(const struct run *run);
void step_lateness(const struct run *run);
void step_busy_churn(const struct run *run);
void step_busy_cascade(const struct run *run);
void step_busy_compact(const struct run *run);
void step_idle(const struct run *run);

#endif
