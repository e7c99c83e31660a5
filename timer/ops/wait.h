/* Waiting for a timer, for the operations that do. */
#ifndef TIMER_OPS_WAIT_H
#define TIMER_OPS_WAIT_H

#include "timer/core/change.h"

/* Whether the calling thread is inside the callback or release of `id`, or of a descendant. */
bool wait_is_for_itself(const struct core *core, uint64_t id);

/* Takes over a change whose timer is locked, and leaves it. Waits up to `timeout` for the goal, and
 * meanwhile runs the releases that the goal needs and that nobody has begun. See `struct waiter`
 * for `ignores_resets`. Returns 0, -ETIMEDOUT or -EDEADLK. */
int wait_for_goal(struct change *change, enum goal goal, bool ignores_resets, int64_t timeout);

/* Leaves a change that found the timer `id` freed, and returns 0. */
int wait_is_over(const struct change *change, uint64_t id);

#endif
