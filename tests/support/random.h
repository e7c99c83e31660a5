/* Seeded random numbers. A generator is one word, and belongs to one thread at a time. */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/random.h"

/* $TICKPOOL_SEED, or else a new seed; logs it under `name`. */
uint64_t random_seed(const char *name);
#define SEED() random_seed(__func__)

int64_t random_below(uint64_t *state, int64_t bound);
bool random_one_in(uint64_t *state, int64_t chances);

/* From 1 to `most`, with each order of magnitude as likely as the next. */
int64_t random_magnitude(uint64_t *state, int64_t most);

#endif
