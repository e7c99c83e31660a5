/* All that the portable tests need of the operating system. */
#ifndef TESTS_SUPPORT_OS_H
#define TESTS_SUPPORT_OS_H

#include <tickpool.h>

struct os_thread;

/* Whether TICK_DRIVER_TIMERFD and TICK_DRIVER_POLL exist here. */
extern const bool os_has_descriptors;

/* Whether a tick thread can run on TICK_CLOCK_BOOTTIME here. */
extern const bool os_has_boot_time;

/* Real, monotonic time. */
tick_ns os_now(void);
void os_sleep(tick_ns duration);

struct os_thread *os_thread_start(void (*run)(void *arg), void *arg);
void os_thread_join(struct os_thread *thread);
_Noreturn void os_thread_exit(void);

/* Not on Windows. Given what the fork returned, the join ends the child, and in the parent fails
 * the test unless the child got that far. */
int os_fork(void);
void os_fork_join(int process);

bool os_await_readable(int descriptor, int timeout_ms);

#endif
