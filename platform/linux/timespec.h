/* The library's clocks and times as the C library takes them. */
#ifndef PLATFORM_LINUX_TIMESPEC_H
#define PLATFORM_LINUX_TIMESPEC_H

#include <time.h>

#include "platform/clock.h"

static inline clockid_t clockid_of(enum clock_kind clock) {
    return clock == CLOCK_KIND_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
}

/* 0 if the deadline has passed. */
static inline int64_t delay_until(enum clock_kind clock, int64_t deadline) {
    const int64_t now = clock == CLOCK_KIND_BOOTTIME ? clock_boottime(NULL) : clock_monotonic(NULL);
    return deadline > now ? time_add(deadline, -now) : 0;
}

/* The kernel refuses a negative time. */
static inline struct timespec timespec_of(int64_t time) {
    const int64_t positive = time > 0 ? time : 0;
    return (struct timespec){.tv_sec = positive / TIME_S, .tv_nsec = positive % TIME_S};
}

#endif
