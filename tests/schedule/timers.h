/* A run's timers: the calls that a script makes on them, and their callbacks. */
#ifndef TESTS_SCHEDULE_TIMERS_H
#define TESTS_SCHEDULE_TIMERS_H

#include "tests/schedule/script.h"

void timers_reset(const struct script *script, tick_service *service);

/* Does what a line says, outside any callback. */
void timers_act(const struct line *line);

/* Blocks until a callback has started. */
void timers_await_firing(void);

/* Blocks until another starts, or the instant `limit`. */
void timers_await_next_firing(tick_ns limit);

/* Those that have a thread to fire on, though some callbacks are blocked. */
uint32_t timers_unhindered(void);

/* The service is at rest: its figures must be exact. */
void timers_check_stats(void);

void timers_destroy_service(void);

/* No other thread is left: judges each timer's history. */
void timers_check(void);

#endif
