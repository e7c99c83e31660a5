/* The process's services, kept for the two events that concern them all: a thread's exit, and
 * fork(). Any thread may call. */
#ifndef TIMER_REGISTRY_H
#define TIMER_REGISTRY_H

#include <tickpool.h>

/* Returns 0 or a negative errno. */
int registry_add(tick_service *service);

/* Does nothing for a service that was not added. */
void registry_remove(tick_service *service);

#endif
