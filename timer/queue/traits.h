/* Describes how a service's queues differ, and the clocks that they keep time by. Each clock is
 * called a time base. */
#ifndef TIMER_QUEUE_TRAITS_H
#define TIMER_QUEUE_TRAITS_H

#include <tickpool.h>

#include "timer/slot/entry.h"

enum time_base { BASE_SERVICE, BASE_WALL, TIME_BASES };

struct queue_traits {
    enum time_base base; /* The clock that the queue's deadlines are on. */
    bool is_urgent;
    bool takes_slack; /* config.slack applies to the delays of the queue's timers. */
    uint32_t flag;    /* The tick_spec flag that always sends a timer to this queue, or 0. */
};

static inline struct queue_traits queue_traits(enum queue_id id) {
    static const struct queue_traits traits[QUEUE_COUNT] = {
        [QUEUE_ORDINARY] = {BASE_SERVICE, .takes_slack = true},
        [QUEUE_DIRECT] = {BASE_SERVICE, .takes_slack = true},
        [QUEUE_URGENT] = {BASE_SERVICE, .is_urgent = true, .flag = TICK_URGENT},
        [QUEUE_WALL] = {BASE_WALL, .flag = TICK_WALL_CLOCK},
    };
    return traits[id];
}

/* Returns the queue for a timer with these flags. start.c may move a direct timer from the ordinary
 * queue to QUEUE_DIRECT. */
static inline enum queue_id queue_flagged(uint64_t flags) {
    if (flags & TICK_URGENT) {
        return QUEUE_URGENT;
    }
    return flags & TICK_WALL_CLOCK ? QUEUE_WALL : QUEUE_ORDINARY;
}

/* Returns whether the clock can be set forward or back. */
static inline bool base_can_step(enum time_base base) {
    return base == BASE_WALL;
}

/* An instant holds readings of the clocks that were taken together. The reading of a clock that was
 * not read is TIME_MIN. */
struct instant {
    union {
        int64_t now; /* The service's clock. */
        int64_t on[TIME_BASES];
    };
};

/* Converts a deadline on the clock `base` to the service's clock. The answer holds unless the clock
 * `base` is set meanwhile. */
static inline int64_t instant_estimate(struct instant at, enum time_base base, int64_t deadline) {
    if (deadline == TIME_NEVER || at.on[base] == at.now) {
        return deadline;
    }
    return at.on[base] != TIME_MIN ? time_add(at.now, time_subtract(deadline, at.on[base]))
                                   : at.now;
}

/* Returns when to wake for a deadline on the clock `base`. That is the time from instant_estimate,
 * or sooner if the clock can be set, so that a step is noticed within a second. */
static inline int64_t instant_wake_at(struct instant at, enum time_base base, int64_t deadline) {
    const bool rechecks = deadline != TIME_NEVER && base_can_step(base);
    return time_min(instant_estimate(at, base, deadline),
                    rechecks ? time_add(at.now, 900 * TIME_MS) : TIME_NEVER);
}

#endif
