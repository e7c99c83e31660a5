/* Which callback may come before which, and which have a thread to run on. */
#ifndef TESTS_SCHEDULE_ORDER_H
#define TESTS_SCHEDULE_ORDER_H

#include "tests/schedule/record.h"

/* The timer's callback starts, for `deadline`. Fails if another's should have come first. */
void order_check(const struct timer *timer, tick_ns deadline);

/* No thread can run, though the service has had time to hand out what is due. Returns the timers
 * that have a thread to fire on and a free lane. */
uint32_t order_note_idle(void);

#endif
