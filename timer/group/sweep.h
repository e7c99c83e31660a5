/* A sweep ends and releases the descendants of a group that has ended. Any number of threads may
 * sweep one group at once. */
#ifndef TIMER_GROUP_SWEEP_H
#define TIMER_GROUP_SWEEP_H

#include "timer/core/change.h"
#include "timer/group/sweep_queue.h"

/* Does the work of change_complete. If the locked timer is a group that has ended, first sweeps all
 * its descendants. */
void sweep_and_complete(struct change *change);

/* Runs a slice that the driver has handed out: sweeps up to SWEEP_SLICE descendants of the groups
 * in the sweep queue. The caller must be outside any change. */
void sweep_slice(struct core *core);

#endif
