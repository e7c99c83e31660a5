/* The clock, random numbers and fatal errors, for workloads and adapters alike. */
#ifndef BENCH_BASICS_H
#define BENCH_BASICS_H

#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Two cache lines, which some processors fetch together. */
#define APART 128

static inline int64_t clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t delay_until(int64_t deadline) {
    const int64_t delay = deadline - clock_now();
    return delay > 0 ? delay : 0;
}

static inline struct timespec timespec_of(int64_t ns) {
    const struct timespec result = {ns / SECOND, ns % SECOND};
    return result;
}

static inline void sleep_until(int64_t deadline) {
    const struct timespec until = timespec_of(deadline);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}

static inline void sleep_for(int64_t delay) {
    sleep_until(clock_now() + delay);
}

/* A number in [low, high), or `low` if they are equal, for two multiplications: Knuth's MMIX
 * generator, scaled by its high bits. */
static inline int64_t random_in(uint64_t *state, int64_t low, int64_t high) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return low + (int64_t)(((__uint128_t)*state * (uint64_t)(high - low)) >> 64);
}

/* Ends the run unless `done`: a figure taken after a failed call would mean nothing. */
static inline void must(bool done, const char *what) {
    if (__builtin_expect(!done, 0)) {
        errx(EXIT_FAILURE, "%s failed", what);
    }
}

static inline void *allocate_zeroed(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    must(memory != NULL, "calloc");
    return memory;
}

#endif
