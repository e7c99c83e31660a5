/* Parking, on futexes. */
#include "platform/park.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/compiler.h"
#include "platform/linux/kernel.h"
#include "platform/linux/timespec.h"

enum { SPIN_ROUNDS = 64, YIELD_ROUNDS = 4 };
#define BACKOFF_NAP (20 * TIME_US)

/* From <linux/futex.h>, which does not come with musl. */
enum { PRIVATE_FUTEX_WAIT = 128, PRIVATE_FUTEX_WAKE = 129, PRIVATE_FUTEX_WAIT_BITSET = 137 };
#define ANY_WAKER UINT32_MAX

bool park_wait(_Atomic uint32_t *word, uint32_t expected, int64_t limit) {
    if (limit == TIME_NEVER) {
        syscall(SYS_futex, word, PRIVATE_FUTEX_WAIT, expected, NULL);
        return true;
    }
    const int64_t delay = delay_until(CLOCK_KIND_MONOTONIC, limit);
    const bool by_instant = kernel_shares_our_clocks();
    const struct timespec timeout = timespec_of(by_instant ? limit : delay);
    const int operation = by_instant ? PRIVATE_FUTEX_WAIT_BITSET : PRIVATE_FUTEX_WAIT;
    return delay > 0 &&
           (syscall(SYS_futex, word, operation, expected, &timeout, NULL, ANY_WAKER) == 0 ||
            errno != ETIMEDOUT);
}

void park_wake_one(_Atomic uint32_t *word) {
    syscall(SYS_futex, word, PRIVATE_FUTEX_WAKE, 1);
}

void park_wake_all(_Atomic uint32_t *word) {
    syscall(SYS_futex, word, PRIVATE_FUTEX_WAKE, INT_MAX);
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
