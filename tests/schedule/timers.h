/* A run's timers, as a whole. */
#ifndef TESTS_SCHEDULE_TIMERS_H
#define TESTS_SCHEDULE_TIMERS_H

#include "tests/schedule/script.h"

void timers_reset(const struct script *script);

/* Blocks until a callback starts, or the instant `limit`. */
void timers_await_next_firing(tick_ns limit);

/* The service is at rest: its figures must be exact, and what has ended released. */
void timers_check_rest(void);

/* No other thread is left: judges each family's history. */
void timers_check(void);

#endif
