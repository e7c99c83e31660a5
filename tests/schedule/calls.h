/* The calls that a script makes on the service. */
#ifndef TESTS_SCHEDULE_CALLS_H
#define TESTS_SCHEDULE_CALLS_H

#include "tests/schedule/record.h"

/* Does what a line says. `inside` is null outside any callback. */
void calls_act(const struct line *line, const struct inside *inside);

#endif
