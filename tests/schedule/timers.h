/* A run's timers, as a whole. */
#ifndef TESTS_SCHEDULE_TIMERS_H
#define TESTS_SCHEDULE_TIMERS_H

#include "tests/schedule/script.h"

void timers_reset(const struct script *script, tick_service *service);

/* Blocks until a callback has started. */
void timers_await_firing(void);

/* Blocks until another starts, or the instant `limit`. */
void timers_await_next_firing(tick_ns limit);

/* The service is at rest: its figures must be exact, and what has ended released. */
void timers_check_rest(void);

void timers_destroy_service(void);

/* No other thread is left: judges each family's history. */
void timers_check(void);

#endif
