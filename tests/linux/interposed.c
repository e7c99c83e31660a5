/* See interposed.h. */
#include "tests/linux/interposed.h"

_Atomic sleep_function sleep_wrapper;

int fake_clock_nanosleep(clockid_t clock, int flags, const struct timespec *until,
                         struct timespec *left) __asm__("__wrap_clock_nanosleep");

int fake_clock_nanosleep(clockid_t clock, int flags, const struct timespec *until,
                         struct timespec *left) {
    const sleep_function wrapper = sleep_wrapper;
    return (wrapper != NULL ? wrapper : real_clock_nanosleep)(clock, flags, until, left);
}
