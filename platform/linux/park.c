/* Parking, on futexes. */
#include "platform/park.h"

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/linux/kernel.h"

/* These values are those of <linux/futex.h>, which does not come with musl. */
enum { PRIVATE_FUTEX_WAIT = 128, PRIVATE_FUTEX_WAKE = 129, PRIVATE_FUTEX_WAIT_BITSET = 137 };
#define ANY_WAKER UINT32_MAX

/* FUTEX_WAIT takes a delay, and FUTEX_WAIT_BITSET an instant. */
bool park_wait(_Atomic uint32_t *word, uint32_t expected, int64_t limit) {
    if (limit == TIME_NEVER) {
        syscall(SYS_futex, word, PRIVATE_FUTEX_WAIT, expected, NULL);
        return true;
    }
    const int64_t delay = delay_until(CLOCK_KIND_MONOTONIC, limit);
    const bool by_instant = kernel_shares_our_clocks();
    const struct syscall_time timeout = syscall_time_of(by_instant ? limit : delay);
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
