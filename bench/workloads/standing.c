/* Populations of timers, and what they cost while they only wait. */
#include "bench/workloads/workloads.h"

enum { IDLE_TIMERS = 1000, IDLE_PHASES = 6 };

struct peer_timer *timers_create(size_t count) {
    struct peer_timer *timers = allocate_zeroed(count, peer_timer_size);
    for (size_t i = 0; i < count; i++) {
        peer_init(timer_at(timers, i));
    }
    return timers;
}

struct peer_timer *timers_arm(size_t count, int64_t low, int64_t high) {
    struct peer_timer *timers = timers_create(count);
    uint64_t random = count;
    for (size_t i = 0; i < count; i++) {
        peer_after(timer_at(timers, i), random_in(&random, low, high), group_arg(GROUP_MAIN));
    }
    sleep_for(SETTLING_TIME);
    return timers;
}

struct peer_timer *standing_timers(const struct run *run) {
    static struct peer_timer *timers;
    if (!timers) {
        timers = timers_arm(run->timers, STANDING_DELAY_MIN, STANDING_DELAY_MAX);
    }
    return timers;
}

/* Must be the first step. Includes the caller's array, be it of handles or of whole timers. */
void step_memory(const struct run *run) {
    const int64_t before = resident_bytes();
    standing_timers(run);
    RECORD(run, "bytes", resident_bytes() - before, (int64_t)run->timers);
}

/* Must be the first step. On seeing "watch", the driver counts wake-ups from outside. */
void step_idle(const struct run *run) {
    sleep_for(SETTLING_TIME);
    RECORD(run, "bytes", resident_bytes() - run->resident_at_start);
    timers_arm(IDLE_TIMERS, STANDING_DELAY_MIN, STANDING_DELAY_MAX);
    RECORD(run, "watch", IDLE_PHASES * run->phase);
    sleep_for(IDLE_PHASES * run->phase);
}
