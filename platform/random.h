/* Random-looking numbers: SplitMix64, with its published constants. Not for secrets. */
#ifndef PLATFORM_RANDOM_H
#define PLATFORM_RANDOM_H

#include <stdint.h>

/* 2^64 over the golden ratio. The high bits of a product with it make a good hash. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* Scrambles the bits of a number. No two numbers give the same result. */
static inline uint64_t random_mix(uint64_t value) {
    value += GOLDEN_RATIO;
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline uint64_t random_next(uint64_t *state) {
    const uint64_t bits = random_mix(*state);
    *state += GOLDEN_RATIO;
    return bits;
}

#endif
