/* Helpers for every file of the scheduler. */
#ifndef SCHEDULER_SUPPORT_H
#define SCHEDULER_SUPPORT_H

#include <err.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <tickpool.h>

enum { MS_PER_S = 1000, BYTES_PER_MB = 1000 * 1000 };

static inline int64_t smaller(int64_t left, int64_t right) {
    return left < right ? left : right;
}

static inline void sleep_ms(int milliseconds) {
    poll(NULL, 0, milliseconds);
}

/* A crash loses no task, so running out of memory or threads simply ends the process. */
static inline void *must_have(void *memory) {
    if (!memory)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

static inline void must_succeed(int result) {
    if (result < 0)
        errx(EXIT_FAILURE, "timer service: %s", strerror(-result));
}

static inline int64_t wall_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return TICK_S(now.tv_sec) + now.tv_nsec;
}

static inline int64_t wall_clock_ms(void) {
    return wall_clock_ns() / TICK_MS(1);
}

#endif
