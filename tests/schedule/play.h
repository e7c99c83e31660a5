/* One run of a script. */
#ifndef TESTS_SCHEDULE_PLAY_H
#define TESTS_SCHEDULE_PLAY_H

#include "tests/schedule/script.h"

/* Plays it under the seed's schedule, checks everything, and returns a hash of the interleaving. */
uint64_t play(const struct script *script, uint64_t seed);

#endif
