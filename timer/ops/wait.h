/* Waits for a timer, on behalf of the operations that block. */
#ifndef TIMER_OPS_WAIT_H
#define TIMER_OPS_WAIT_H

#include "timer/core/change.h"

/* Returns whether the calling thread is inside the callback or the release of the timer `id`, or of
 * one of its descendants. */
bool wait_is_for_itself(const struct core *core, uint64_t id);

/* Waits up to `timeout` for the locked timer to meet the goal, and meanwhile runs the releases that
 * the goal needs and that no thread has begun. This function unlocks the timer and leaves the
 * change. See `struct waiter` for `ignores_resets`. Returns 0, -ETIMEDOUT or -EDEADLK. */
int wait_for_goal(struct change *change, enum goal goal, bool ignores_resets, int64_t timeout);

/* Leaves a change whose wait for the timer `id` has nothing left to wait for, and returns 0. No
 * timer may be locked. */
int wait_is_over(const struct change *change, uint64_t id);

#endif
