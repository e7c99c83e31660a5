/* A list of services under one lock, which no timer operation takes. */
#include "timer/registry.h"

#include "platform/process.h"
#include "timer/service.h"

static struct mutex registry_lock;
static tick_service *registered; /* Guarded by registry_lock, as is each `next_registered`. */

static void lock(void) {
    mutex_lock(&registry_lock);
}

static void unlock(void) {
    mutex_unlock(&registry_lock);
}

/* The child has no other thread, so any lock in these services may be held for ever. */
static void disown_all(void) {
    for (; registered != NULL; registered = registered->next_registered) {
        atomic_store(&registered->state, SERVICE_INHERITED);
    }
    unlock();
}

static void abandon_all(void *unused) {
    (void)unused;
    lock();
    for (tick_service *service = registered; service != NULL; service = service->next_registered) {
        locals_abandon(&service->locals);
    }
    unlock();
}

int registry_add(tick_service *service) {
    static const struct process_hooks hooks = {.before_fork = lock,
                                               .after_fork_in_parent = unlock,
                                               .after_fork_in_child = disown_all,
                                               .thread_exit = abandon_all};
    const int error = process_install(&hooks);
    if (error == 0) {
        lock();
        service->next_registered = registered;
        registered = service;
        unlock();
    }
    return error;
}

void registry_remove(tick_service *service) {
    lock();
    for (tick_service **link = &registered; *link != NULL; link = &(*link)->next_registered) {
        if (*link == service) {
            *link = service->next_registered;
            break;
        }
    }
    unlock();
}
