/* The calls on the whole service, and what each promises when it returns. */
#ifndef TESTS_SCHEDULE_SERVICE_H
#define TESTS_SCHEDULE_SERVICE_H

#include "tests/schedule/record.h"

/* Calls tick_service_stop, or tick_service_finish. */
void service_stop(bool finishes, tick_ns timeout, const struct inside *inside);
void service_destroy(void);

void service_check_next_deadline(void);
void service_visit_timers(void);

#endif
