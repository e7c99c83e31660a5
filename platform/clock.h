/* The system's clocks, in nanoseconds, and arithmetic on their readings. Any thread may call. */
#ifndef PLATFORM_CLOCK_H
#define PLATFORM_CLOCK_H

#include <stdint.h>

#define TIME_NEVER INT64_MAX
#define TIME_MIN INT64_MIN
#define TIME_US INT64_C(1000)
#define TIME_MS INT64_C(1000000)
#define TIME_S INT64_C(1000000000)

enum clock_kind { CLOCK_KIND_MONOTONIC, CLOCK_KIND_BOOTTIME };

/* They take a context, and ignore it, so that they can stand where a host's clock does. */
int64_t clock_monotonic(void *unused);
int64_t clock_boottime(void *unused);
int64_t clock_wall(void *unused); /* Since the Unix epoch. */

/* What time() says. It may lag behind the wall clock by a tick of the kernel's. */
int64_t clock_wall_second(void);

/* Saturates. A duration of never ends never, even from a negative instant. */
static inline int64_t time_add(int64_t instant, int64_t duration) {
    int64_t sum = 0;
    if (duration == TIME_NEVER || __builtin_add_overflow(instant, duration, &sum)) {
        return duration < 0 ? TIME_MIN : TIME_NEVER;
    }
    return sum;
}

/* How long after `from` comes `to`; 0 if it does not. */
static inline uint64_t time_between(int64_t from, int64_t to) {
    return to > from ? (uint64_t)to - (uint64_t)from : 0;
}

static inline int64_t time_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t time_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Saturates. */
static inline int64_t time_subtract(int64_t a, int64_t b) {
    int64_t difference = 0;
    if (__builtin_sub_overflow(a, b, &difference)) {
        return b < 0 ? TIME_NEVER : TIME_MIN;
    }
    return difference;
}

/* How far a reading of the wall clock counts for timers: a second begins only once time() shows it.
 * Until then this is a little before that second, so that whoever waits for it soon looks again. */
static inline int64_t clock_wall_reached(int64_t wall_now) {
    const int64_t second = wall_now / TIME_S;
    return clock_wall_second() == second - 1 ? second * TIME_S - 500 * TIME_US : wall_now;
}

/* The monotonic instant at which a timeout ends. A negative one never does. */
static inline int64_t time_limit(int64_t timeout) {
    return timeout < 0 ? TIME_NEVER : time_add(clock_monotonic(0), timeout);
}

#endif
