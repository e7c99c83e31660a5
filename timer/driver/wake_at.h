/* Answers tick_next_deadline for the drivers that publish their next pass in the core's
 * `wake_at`. */
#ifndef TIMER_DRIVER_WAKE_AT_H
#define TIMER_DRIVER_WAKE_AT_H

#include "timer/ops/timers.h"

/* `lock` is the lock that the driver holds for as long as `wake_at` may be later than a deadline
 * that the driver has yet to gather. */
static inline int64_t wake_at_read(const struct core *core, struct mutex *lock) {
    if (timers_are_none(core)) {
        return TIME_NEVER;
    }
    mutex_lock(lock);
    const int64_t wake_at = atomic_load_explicit(&core->wake_at, memory_order_relaxed);
    mutex_unlock(lock);
    return wake_at != TIME_MIN ? wake_at : core_now(core);
}

#endif
