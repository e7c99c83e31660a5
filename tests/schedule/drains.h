/* Calls of tick_service_drain, and the work that each must wait for. */
#ifndef TESTS_SCHEDULE_DRAINS_H
#define TESTS_SCHEDULE_DRAINS_H

#include "tests/schedule/record.h"

void drains_reset(void);

/* Drains, and fails if that returns 0 before the work is done. */
void drains_call(tick_ns until, tick_ns timeout, const struct inside *inside);

/* The callback of `by` is about to arm the timer. */
void drains_note_offspring(const struct timer *by, const struct timer *timer, tick_ns deadline,
                           bool is_post);

/* A call may be about to move its firing, or to drop it and leave the timer live. */
void drains_forget(const struct timer *timer);

void drains_note_cancel(const struct timer *timer);
void drains_note_firing(const struct timer *timer);
void drains_note_return(const struct timer *timer);
void drains_note_release(const struct timer *timer);

#endif
