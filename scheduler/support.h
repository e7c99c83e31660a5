/* Helpers for every file of the scheduler. */
#ifndef SCHEDULER_SUPPORT_H
#define SCHEDULER_SUPPORT_H

#include <err.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include <tickpool.h>

enum { MS_PER_S = 1000, BYTES_PER_MB = 1000 * 1000, DECIMAL = 10, SLOTS = 64 };

/* A set of slots is a uint64_t. */
#define SLOT_BIT(slot) (UINT64_C(1) << (slot))

static inline int64_t smaller(int64_t left, int64_t right) {
    return left < right ? left : right;
}

static inline int64_t larger(int64_t left, int64_t right) {
    return left > right ? left : right;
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

/* For leases and pauses. It never steps, and it runs on while the machine is suspended. */
static inline int64_t steady_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (TICK_S(now.tv_sec) + now.tv_nsec) / TICK_MS(1);
}

/* A positive number that no other process will pick. */
static inline int64_t random_number(void) {
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, 0) != sizeof bits)
        err(EXIT_FAILURE, "getrandom");
    return (int64_t)(bits >> 1 | 1);
}

/* FNV-1a, folded so that the low bits depend on all of it. */
static inline uint32_t hash_text(uint64_t seed, const char *text, size_t size) {
    uint64_t hash = seed ^ UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    return (uint32_t)((hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

#endif
