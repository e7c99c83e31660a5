/* Seeded random numbers. */
#include "tests/support/random.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/support/check.h"
#include "tests/support/os.h"

uint64_t random_seed(const char *name) {
    const char *given = getenv("TICKPOOL_SEED");
    const uint64_t seed = given ? strtoull(given, NULL, 0) : (uint64_t)os_now();
    test_log("%s: TICKPOOL_SEED=%" PRIu64, name, seed);
    return seed;
}

int64_t random_below(uint64_t *state, int64_t bound) {
    return (int64_t)(random_next(state) % (uint64_t)bound);
}

bool random_one_in(uint64_t *state, int64_t chances) {
    return random_below(state, chances) == 0;
}

int64_t random_magnitude(uint64_t *state, int64_t most) {
    const int bits = 64 - __builtin_clzll((uint64_t)most);
    return 1 + random_below(state, most >> random_below(state, bits));
}
