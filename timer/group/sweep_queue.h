/* The sweep queue holds the groups that have ended and whose descendants are left for later. It
 * also sets the pace at which the driver hands out slices of that work.
 *
 * Normally one slice at a time waits for a thread, as one job of a lane does. So sweeping delays no
 * callback for long, but groups can end faster than they are swept. When a group ends, the table
 * may hold twice the timers that it held when the queue was last empty, plus TOLERATED_GARBAGE. Any
 * excess is overdue, and its slices are handed out before any more timers. */
#ifndef TIMER_GROUP_SWEEP_QUEUE_H
#define TIMER_GROUP_SWEEP_QUEUE_H

#include "timer/core/core.h"

/* Adds a locked group that has ended to the queue. The caller must call sweep_request after it has
 * unlocked the group. */
void sweep_queue_add(struct core *core, uint32_t index);

/* sweep_queue_remove takes a timer out of the queue, and sweep_queue_rotate sends it to the back.
 * Both take any locked SLOT_LINKED timer, and do nothing unless the timer is in the queue. */
void sweep_queue_remove(struct core *core, uint32_t index);
void sweep_queue_rotate(struct core *core, uint32_t index);

/* Returns the id of the group to sweep next, or 0 if the queue is empty. */
uint64_t sweep_queue_next(struct core *core);

/* Returns the id of a group in the queue that descends from the timer `ancestor`, or 0. */
uint64_t sweep_queue_find_under(struct core *core, uint64_t ancestor);

/* Returns whether the driver has any sweeping to hand out. A stop ends every descendant itself, and
 * so leaves none to the driver. */
static inline bool sweep_is_owed(const struct core *core) {
    return atomic_load(&core->sweeps.any) && core_is_running(core);
}

static inline bool sweep_is_overdue(const struct core *core) {
    const struct sweeps *sweeps = &core->sweeps;
    return sweep_is_owed(core) &&
           atomic_load_explicit(&sweeps->overdue, memory_order_relaxed) >
               atomic_load_explicit(&sweeps->handed_out, memory_order_relaxed);
}

/* Returns whether the driver should hand out a slice now. */
static inline bool sweep_is_wanted(const struct core *core) {
    return (sweep_is_owed(core) && atomic_load(&core->sweeps.handed_out) == 0) ||
           sweep_is_overdue(core);
}

/* Wakes the driver if the driver should hand out a slice. */
static inline void sweep_request(struct core *core) {
    if (sweep_is_wanted(core)) {
        core_wake_by(core, core_now(core));
    }
}

static inline void sweep_count_handed_out(struct core *core) {
    atomic_fetch_add_explicit(&core->sweeps.handed_out, 1, memory_order_relaxed);
}

/* Records that a slice that was handed out has got a thread. Returns false if the slice should do
 * nothing, because no sweeping is overdue any more and another slice is still to come. */
bool sweep_begin(struct core *core);

#endif
