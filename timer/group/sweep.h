/* Sweeping: ending and releasing the descendants of a group that has ended. Any number of threads
 * may sweep one group at once. */
#ifndef TIMER_GROUP_SWEEP_H
#define TIMER_GROUP_SWEEP_H

#include "timer/core/change.h"
#include "timer/group/sweep_queue.h"

/* change_complete for an ended timer that may have children: sweeps them all first. */
void sweep_and_complete(struct change *change);

/* Runs a slice that was handed out: sweeps up to SWEEP_SLICE of the descendants that were left for
 * later. The caller is outside any change. */
void sweep_slice(struct core *core);

#endif
