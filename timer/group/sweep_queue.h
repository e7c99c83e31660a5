/* The groups that have ended and whose descendants are left for later, and the pace at which the
 * driver hands out slices of that work.
 *
 * One slice at a time waits for a thread, like a lane. That holds up nobody for long, but groups
 * can end faster. So when one ends while the service holds twice the timers that it did when it
 * last had nothing to sweep, the excess is overdue: its slices are handed out before any more
 * timers. */
#ifndef TIMER_GROUP_SWEEP_QUEUE_H
#define TIMER_GROUP_SWEEP_QUEUE_H

#include "timer/core/core.h"

/* For a locked group that has ended. Once it is unlocked, sweep_request is due. */
void sweep_queue_add(struct core *core, uint32_t index);

/* These are for any locked SLOT_LINKED timer, and do nothing unless it is in the queue. The second
 * sends it to the back. */
void sweep_queue_remove(struct core *core, uint32_t index);
void sweep_queue_rotate(struct core *core, uint32_t index);

/* The id of the group whose turn it is, or 0. */
uint64_t sweep_queue_next(struct core *core);

/* The id of a group in the queue that descends from the timer `ancestor`, or 0. */
uint64_t sweep_queue_find_under(struct core *core, uint64_t ancestor);

/* A stop ends every descendant itself, so it leaves nothing to the driver. */
static inline bool sweep_is_owed(const struct core *core) {
    return atomic_load(&core->sweeps.any) && core_is_running(core);
}

static inline bool sweep_is_overdue(const struct core *core) {
    const struct sweeps *sweeps = &core->sweeps;
    return sweep_is_owed(core) &&
           atomic_load_explicit(&sweeps->overdue, memory_order_relaxed) >
               atomic_load_explicit(&sweeps->handed_out, memory_order_relaxed);
}

/* Whether the driver should hand out a slice. */
static inline bool sweep_is_wanted(const struct core *core) {
    return (sweep_is_owed(core) && atomic_load(&core->sweeps.handed_out) == 0) ||
           sweep_is_overdue(core);
}

/* Wakes the driver if it should hand out a slice. */
static inline void sweep_request(struct core *core) {
    if (sweep_is_wanted(core)) {
        core_wake_by(core, core_now(core));
    }
}

static inline void sweep_count_handed_out(struct core *core) {
    atomic_fetch_add_explicit(&core->sweeps.handed_out, 1, memory_order_relaxed);
}

/* For a slice that was handed out, and has got a thread. False if it should do nothing, since it is
 * no longer overdue and another slice is still to come. */
bool sweep_begin(struct core *core);

#endif
