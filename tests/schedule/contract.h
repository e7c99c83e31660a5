/* tickpool.h, for a timer and its descendants on one thread. */
#ifndef TESTS_SCHEDULE_CONTRACT_H
#define TESTS_SCHEDULE_CONTRACT_H

#include "tests/schedule/history.h"
#include "tests/schedule/script.h"

/* Zeroed before the timer starts. It has no padding, so it can be hashed. */
struct timer_state {
    tick_ns deadline, latest; /* The second is later if the first is only a lower bound. */
    tick_ns period;
    uint16_t ancestors;
    uint16_t descendants; /* All that it has had. */
    uint16_t ignorers; /* A bit for each thread whose wait voids the running callback's resets. */
    uint8_t why;       /* Once it is not live. */
    bool live, pending, running, current, stopped;
    bool reusable, fixed_delay, repeats;
    bool waits_after; /* This run is followed by a fixed delay. */
    bool direct, is_group;
    bool posted;          /* Its pending firing comes from a post or a trigger. */
    bool outlives_finish; /* That firing is a post's own, and it has no parent. */
    uint8_t unused[5];
};

struct family_state {
    struct timer_state timers[TIMERS_MOST];
};

/* Whether the event can come next, with its result, for the timers in `family`. Applies it. */
bool contract_allows(struct family_state *state, uint32_t family, const struct event *event);

#endif
