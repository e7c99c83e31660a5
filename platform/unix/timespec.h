/* Converts the library's clocks and nanoseconds to the types that the C library takes. */
#ifndef PLATFORM_UNIX_TIMESPEC_H
#define PLATFORM_UNIX_TIMESPEC_H

#include "platform/clock.h"
#include "platform/unix/system.h"

static inline clockid_t clockid_of(enum clock_kind clock) {
    return clock == CLOCK_KIND_BOOTTIME ? SYSTEM_BOOTTIME : CLOCK_MONOTONIC;
}

static inline int64_t now_on(enum clock_kind clock) {
    return clock == CLOCK_KIND_BOOTTIME ? clock_boottime(NULL) : clock_monotonic(NULL);
}

/* The time from now until `deadline` on that clock, or 0 if the deadline has passed. */
static inline int64_t delay_until(enum clock_kind clock, int64_t deadline) {
    const int64_t now = now_on(clock);
    return deadline > now ? time_add(deadline, -now) : 0;
}

/* Brings a time into the range of a struct whose field of seconds has `seconds_size` bytes. The
 * kernel refuses a negative time, and seconds that overflowed 32 bits could lie in the past. */
static inline int64_t time_fit(int64_t time, size_t seconds_size) {
    const int64_t most = seconds_size < sizeof(int64_t) ? INT32_MAX * TIME_S : TIME_NEVER;
    return time_max(0, time_min(time, most));
}

static inline struct timespec timespec_of(int64_t time) {
    const int64_t fitted = time_fit(time, sizeof(time_t));
    return (struct timespec){.tv_sec = (time_t)(fitted / TIME_S),
                             .tv_nsec = (long)(fitted % TIME_S)};
}

#endif
