/* Seeded choices. */
#ifndef TESTS_SCHEDULE_MACHINE_RANDOM_H
#define TESTS_SCHEDULE_MACHINE_RANDOM_H

#include "platform/random.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline uint32_t random_below(uint64_t *state, uint32_t bound) {
    return (uint32_t)((random_next(state) >> 32) * bound >> 32);
}

/* One of the bits of `set`, or 0 if it has none. */
static inline uint32_t random_member(uint64_t *state, uint32_t set) {
    for (uint32_t skip = random_below(state, (uint32_t)__builtin_popcount(set)); skip > 0; skip--) {
        set &= set - 1;
    }
    return set & -set;
}

#endif
