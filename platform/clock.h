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

/* These ignore their argument. They have it so that they fit the same function pointer as a clock
 * of the host's. The boot-time clock also counts time spent suspended. */
int64_t clock_monotonic(void *unused);
int64_t clock_boottime(void *unused);
int64_t clock_wall(void *unused); /* Since the Unix epoch. */

/* The result of time(), in seconds. It may lag behind clock_wall by one tick of the kernel. */
int64_t clock_wall_second(void);

/* The sum, saturated. A duration of TIME_NEVER gives TIME_NEVER, even from a negative instant. */
static inline int64_t time_add(int64_t instant, int64_t duration) {
    int64_t sum = 0;
    if (duration == TIME_NEVER || __builtin_add_overflow(instant, duration, &sum)) {
        return duration < 0 ? TIME_MIN : TIME_NEVER;
    }
    return sum;
}

/* The time from `from` to `to`, or 0 if `to` is not the later one. */
static inline uint64_t time_between(int64_t from, int64_t to) {
    return to > from ? (uint64_t)to - (uint64_t)from : 0;
}

static inline int64_t time_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t time_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* The difference, saturated. */
static inline int64_t time_subtract(int64_t a, int64_t b) {
    int64_t difference = 0;
    if (__builtin_sub_overflow(a, b, &difference)) {
        return b < 0 ? TIME_NEVER : TIME_MIN;
    }
    return difference;
}

/* The instant up to which wall-clock timers are due, given a reading of the wall clock. A callback
 * that calls time() must see the second of its deadline, and time() lags. So while time() still
 * shows the previous second, this returns an instant just before the new one, and the driver soon
 * looks again. */
static inline int64_t clock_wall_reached(int64_t wall_now) {
    const int64_t second = wall_now / TIME_S;
    return clock_wall_second() == second - 1 ? second * TIME_S - 500 * TIME_US : wall_now;
}

/* The monotonic instant at which a timeout that starts now ends. A negative timeout never ends. */
static inline int64_t time_limit(int64_t timeout) {
    return timeout < 0 ? TIME_NEVER : time_add(clock_monotonic(0), timeout);
}

#endif
