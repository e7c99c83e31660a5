/* The linker routes the library's clock_nanosleep through here, so that a test can wrap it. */
#ifndef TESTS_LINUX_INTERPOSED_H
#define TESTS_LINUX_INTERPOSED_H

#include <time.h>

typedef int (*sleep_function)(clockid_t clock, int flags, const struct timespec *until,
                              struct timespec *left);

/* Called instead of the C library's, unless null. */
extern _Atomic sleep_function sleep_wrapper;

int real_clock_nanosleep(clockid_t clock, int flags, const struct timespec *until,
                         struct timespec *left) __asm__("__real_clock_nanosleep");

#endif
