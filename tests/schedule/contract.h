/* tickpool.h, for one timer on one thread. */
#ifndef TESTS_SCHEDULE_CONTRACT_H
#define TESTS_SCHEDULE_CONTRACT_H

#include "tests/schedule/history.h"

/* Zeroed before the timer starts. */
struct timer_state {
    bool live, pending, running, current, stopped;
    bool reusable, fixed_delay, repeats;
    bool waits_after; /* This run is followed by a fixed delay. */
    bool at_least;    /* `deadline` is only a lower bound. */
    tick_end why;     /* Once it is not live. */
    tick_ns deadline, period;
};

/* Whether the event can come next, with its result. Applies it. */
bool contract_allows(struct timer_state *timer, const struct event *event);

#endif
