/* Wraps the host's alarm and executor, so that pthread_cancel cannot end a thread inside them.
 * Those hooks often write to a descriptor, which is a cancellation point, and the library may hold
 * a lock when it calls them. */
#ifndef TIMER_API_HOOKS_H
#define TIMER_API_HOOKS_H

#include <tickpool.h>

struct host_hooks {
    tick_alarm alarm;
    tick_executor executor;
};

/* Moves the alarm and the executor of `config` into `hooks`, which must outlive the service. In
 * their place, `config` gets wrappers that call them. */
void host_hooks_shield(struct host_hooks *hooks, tick_config *config);

#endif
