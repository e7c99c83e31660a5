/* SIGURG and the sleep that it ends, simulated under the C library's names. */
#ifndef TESTS_SCHEDULE_MACHINE_SIGNALS_H
#define TESTS_SCHEDULE_MACHINE_SIGNALS_H

void signals_reset(void);

#endif
