/* The library's clocks and instants as Linux takes them. */
#ifndef PLATFORM_LINUX_TIMESPEC_H
#define PLATFORM_LINUX_TIMESPEC_H

#include <time.h>

#include "platform/clock.h"

static inline clockid_t clockid_of(enum clock_kind clock) {
    return clock == CLOCK_KIND_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
}

/* The kernel refuses a negative instant, and to a timerfd zero means off. */
static inline struct timespec timespec_of(int64_t instant) {
    const int64_t positive = instant > 0 ? instant : 1;
    return (struct timespec){.tv_sec = positive / TIME_S, .tv_nsec = positive % TIME_S};
}

#endif
