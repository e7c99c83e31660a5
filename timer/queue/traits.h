/* What sets the queues apart, and the clocks that they keep time by. */
#ifndef TIMER_QUEUE_TRAITS_H
#define TIMER_QUEUE_TRAITS_H

#include <tickpool.h>

#include "timer/slot/entry.h"

enum time_base { BASE_SERVICE, BASE_WALL, TIME_BASES };

struct queue_traits {
    enum time_base base; /* The clock that its deadlines are on. */
    bool is_urgent;
    bool takes_slack; /* config.slack applies to its delays. */
    uint32_t flag;    /* The tick_spec flag that sends a timer there, whatever the pool. */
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

/* The queue for a timer with these flags, unless it is direct. */
static inline enum queue_id queue_flagged(uint64_t flags) {
    if (flags & TICK_URGENT) {
        return QUEUE_URGENT;
    }
    return flags & TICK_WALL_CLOCK ? QUEUE_WALL : QUEUE_ORDINARY;
}

/* Whether the clock can be set, forward or back. */
static inline bool base_can_step(enum time_base base) {
    return base == BASE_WALL;
}

/* The clocks, read together. One that was not read is TIME_MIN. */
struct instant {
    union {
        int64_t now; /* The service's clock. */
        int64_t on[TIME_BASES];
    };
};

/* When the service's clock will show a deadline of that base, unless the other clock steps. */
static inline int64_t instant_estimate(struct instant at, enum time_base base, int64_t deadline) {
    if (deadline == TIME_NEVER || at.on[base] == at.now) {
        return deadline;
    }
    return at.on[base] != TIME_MIN ? time_add(at.now, time_subtract(deadline, at.on[base]))
                                   : at.now;
}

/* The same, but soon enough to notice a step within a second. */
static inline int64_t instant_wake_at(struct instant at, enum time_base base, int64_t deadline) {
    const bool rechecks = deadline != TIME_NEVER && base_can_step(base);
    return time_min(instant_estimate(at, base, deadline),
                    rechecks ? time_add(at.now, 900 * TIME_MS) : TIME_NEVER);
}

#endif
