/* Parking, on futexes. */
#include "platform/park.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/compiler.h"
#include "platform/linux/timespec.h"

enum { SPIN_ROUNDS = 64, YIELD_ROUNDS = 4 };
#define BACKOFF_NAP (20 * TIME_US)

bool park_wait(_Atomic uint32_t *word, uint32_t expected, int64_t limit) {
    const struct timespec until = timespec_of(limit);
    const long result = syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
                                limit == TIME_NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
    return result == 0 || errno != ETIMEDOUT;
}

void park_wake_one(_Atomic uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

void park_wake_all(_Atomic uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void park_backoff(uint32_t round) {
    if (round < SPIN_ROUNDS) {
        cpu_relax();
    } else if (round < SPIN_ROUNDS + YIELD_ROUNDS) {
        park_yield();
    } else {
        _Atomic uint32_t unchanging = 0; /* Unlike nanosleep, this is no cancellation point. */
        park_wait(&unchanging, 0, time_limit(BACKOFF_NAP));
    }
}

void park_yield(void) {
    sched_yield();
}
