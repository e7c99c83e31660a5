/* Waiting briefly for another thread: first by spinning, then by yielding, then in short sleeps. */
#include <sched.h>

#include "platform/clock.h"
#include "platform/compiler.h"
#include "platform/park.h"

enum { SPIN_ROUNDS = 64, YIELD_ROUNDS = 4 };
#define BACKOFF_NAP (20 * TIME_US)

void park_backoff(uint32_t round) {
    if (round < SPIN_ROUNDS) {
        cpu_relax();
    } else if (round < SPIN_ROUNDS + YIELD_ROUNDS) {
        park_yield();
    } else {
        _Atomic uint32_t unchanging = 0; /* Unlike nanosleep, parking is no cancellation point. */
        park_wait(&unchanging, 0, time_limit(BACKOFF_NAP));
    }
}

void park_yield(void) {
    sched_yield();
}
