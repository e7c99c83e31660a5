/* The callbacks and the release of a run's timers. */
#ifndef TESTS_SCHEDULE_CALLBACKS_H
#define TESTS_SCHEDULE_CALLBACKS_H

#include "tests/schedule/record.h"

/* Puts them in the place of those that the timer's spec was drawn with. */
void callbacks_attach(struct timer *timer);

#endif
