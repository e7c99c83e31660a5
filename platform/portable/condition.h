/* A condition variable whose timed waits go by the monotonic clock, so that a step of the wall
 * clock neither shortens nor lengthens them. */
#ifndef PLATFORM_PORTABLE_CONDITION_H
#define PLATFORM_PORTABLE_CONDITION_H

#include <pthread.h>
#include <stdbool.h>

#include "platform/unix/timespec.h"

/* condition_init returns false if the system has no memory for another condition variable.
 * condition_wait_until is pthread_cond_timedwait up to the monotonic instant `limit`, and like that
 * function it may return early for no reason. */
#if defined(__APPLE__)
static inline bool condition_init(pthread_cond_t *condition) {
    return pthread_cond_init(condition, NULL) == 0;
}

/* macOS cannot set a condition variable's clock, but can wait for a delay. The delay stands still
 * during suspend while the monotonic clock goes on, so a wait ends after a second at most, and the
 * caller reads the clock again. */
static inline void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock,
                                        int64_t limit) {
    const struct timespec delay =
        timespec_of(time_min(delay_until(CLOCK_KIND_MONOTONIC, limit), TIME_S));
    pthread_cond_timedwait_relative_np(condition, lock, &delay);
}
#else
static inline bool condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    if (pthread_condattr_init(&attributes) != 0) {
        return false;
    }
    const bool is_ready = pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC) == 0 &&
                          pthread_cond_init(condition, &attributes) == 0;
    pthread_condattr_destroy(&attributes);
    return is_ready;
}

/* Kernels convert a timeout to ticks or to a 32-bit count of seconds, and a limit that is centuries
 * away could overflow there. So a wait ends after a day at most. */
static inline void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock,
                                        int64_t limit) {
    const int64_t day = 24 * 3600 * TIME_S;
    const struct timespec instant = timespec_of(time_min(limit, time_limit(day)));
    pthread_cond_timedwait(condition, lock, &instant);
}
#endif

#endif
