/* max_timers and max_posts. */
#ifndef TESTS_SCHEDULE_CAPS_H
#define TESTS_SCHEDULE_CAPS_H

#include "tests/schedule/record.h"

/* The other timers under a new timer's cap, as its start begins. A bit for each. */
struct census {
    uint32_t surely_live, surely_gone;
};

struct census caps_count(const struct timer *timer);

/* Fails if that start was refused under the cap, or accepted over it. */
void caps_check(const struct timer *timer, struct census before, int error);

/* The service is at rest with these timers live: exactly the room that they leave must be left. */
void caps_check_rest(uint32_t live);

#endif
