/* The process's services, kept for the two events that concern them all: a thread's exit, and
 * fork(). Any thread may call. */
#ifndef TIMER_OPS_REGISTRY_H
#define TIMER_OPS_REGISTRY_H

#include "timer/core/core.h"

/* Gives the core its id and number. Returns 0 or a negative errno. */
int registry_add(struct core *core);

/* An exiting thread that found the core before this counts among its active calls. Does nothing for
 * a core that was not added. */
void registry_remove(struct core *core);

#endif
