/* Seeded choices. */
#ifndef TESTS_SCHEDULE_MACHINE_RANDOM_H
#define TESTS_SCHEDULE_MACHINE_RANDOM_H

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* SplitMix64's output function, with its published constants. */
static inline uint64_t scramble(uint64_t value) {
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline uint32_t random_below(uint64_t *state, uint32_t bound) {
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)((scramble(*state) >> 32) * bound >> 32);
}

/* One of the bits of `set`, or 0 if it has none. */
static inline uint32_t random_member(uint64_t *state, uint32_t set) {
    for (uint32_t skip = random_below(state, (uint32_t)__builtin_popcount(set)); skip > 0; skip--) {
        set &= set - 1;
    }
    return set & -set;
}

#endif
