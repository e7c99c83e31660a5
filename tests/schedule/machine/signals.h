/* SIGURG and the sleep that it ends, simulated under the C library's names, in a host that may wrap
 * the sleep and may set the signal's action. */
#ifndef TESTS_SCHEDULE_MACHINE_SIGNALS_H
#define TESTS_SCHEDULE_MACHINE_SIGNALS_H

/* Draws the run's wrapper. */
void signals_reset(void);

/* As the host's sigaction. */
void signals_set_hosts_action(void (*handler)(int number));

/* Fails if the signal could reach the calling thread, under its mask or any other. */
void signals_check_quiet(void);

/* Fails unless the action is the one that the host last set, and no timer is left. */
void signals_check_restored(void);

#endif
