/* The calls that wait for a timer, and what each promises when it returns. */
#ifndef TESTS_SCHEDULE_WAITS_H
#define TESTS_SCHEDULE_WAITS_H

#include "tests/schedule/history.h"
#include "tests/schedule/record.h"

void waits_reset(void);

/* Makes the call that `event` has begun, and returns the event's result. */
int64_t waits_call(struct timer *timer, const struct line *line, const struct inside *inside,
                   struct event *event);

/* Every thread sleeps: puts in the history that the waits in progress still have a reason to. */
void waits_note_idle(void);

#endif
