/* The registry lists the process's services, for the two events that concern them all: a thread's
 * exit, and fork(). Any thread may call these functions. */
#ifndef TIMER_OPS_REGISTRY_H
#define TIMER_OPS_REGISTRY_H

#include "timer/core/core.h"

/* Lists the core, and gives it its id and number. Returns 0 or a negative errno. */
int registry_add(struct core *core);

/* Removes the core, or does nothing if it was not added. An exiting thread that found the core
 * before this call is counted in the core's `active_calls`, which the caller must wait for. */
void registry_remove(struct core *core);

#endif
