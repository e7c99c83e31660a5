/* Sweeping: ending and releasing the descendants of a group that has ended. Any number of threads
 * may sweep one group at once. */
#ifndef TIMER_GROUP_SWEEP_H
#define TIMER_GROUP_SWEEP_H

#include "timer/core/change.h"
#include "timer/group/family.h"

/* change_retire for an ended timer that may have children: sweeps them all first. */
void sweep_and_retire(struct change *change);

/* Leaves the locked group's descendants for slices. Once it is unlocked, sweep_request is due. */
static inline void sweep_defer(const struct change *change) {
    family_set_awaits_sweep(change->core, change->locked.index, true);
}

/* Whether the driver should see to a slice. */
static inline bool sweep_is_wanted(const struct core *core) {
    return atomic_load(&core->sweeps.any) && !atomic_load(&core->sweeps.job_is_queued);
}

/* Wakes the driver if so. */
static inline void sweep_request(struct core *core) {
    if (sweep_is_wanted(core) && core_is_running(core)) {
        core_wake_by(core, core_now(core));
    }
}

/* Sweeps up to `budget` of the descendants that were left, outside any change. Returns about how
 * many. */
int64_t sweep_slice(struct core *core, int64_t budget);

#endif
