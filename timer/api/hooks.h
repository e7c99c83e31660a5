/* The host's alarm and executor, called so that pthread_cancel cannot end the thread inside them.
 * They often write to a descriptor, which is a cancellation point, while we hold a lock. */
#ifndef TIMER_API_HOOKS_H
#define TIMER_API_HOOKS_H

#include <tickpool.h>

struct host_hooks {
    tick_alarm alarm;
    tick_executor executor;
};

/* Moves those that `config` has into `hooks`, which must outlive the service, and leaves functions
 * in their place that call them. */
void host_hooks_shield(struct host_hooks *hooks, tick_config *config);

#endif
