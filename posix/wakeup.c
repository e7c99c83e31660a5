/* The helper thread's futex.
 *
 *  sender               helper thread
 *  store is_sent        store is_waiting
 *  load is_waiting      load is_sent, in the kernel      At least one sees the other's store.
 *
 * Every sender does both steps, so none depends on another that a signal has interrupted. */
#include "posix/wakeup.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <tickpool.h>
#include <time.h>
#include <unistd.h>

static _Atomic uint32_t is_sent;
static _Atomic bool is_waiting; /* Written by the helper thread. */

void wakeup_send(void) {
    atomic_store(&is_sent, true);
    if (atomic_load(&is_waiting)) {
        syscall(SYS_futex, &is_sent, FUTEX_WAKE_PRIVATE, 1);
    }
}

void wakeup_wait(int64_t timeout) {
    const struct timespec limit = {timeout / TICK_S(1), timeout % TICK_S(1)};
    atomic_store(&is_waiting, true);
    syscall(SYS_futex, &is_sent, FUTEX_WAIT_PRIVATE, false, timeout != TICK_NEVER ? &limit : NULL);
    atomic_store(&is_waiting, false);
    atomic_store(&is_sent, false);
}
