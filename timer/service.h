/* A service's parts, for the files that make it up. */
#ifndef TIMER_SERVICE_H
#define TIMER_SERVICE_H

#include <tickpool.h>

#include "executor/executor.h"
#include "timer/dispatch.h"
#include "timer/driver.h"
#include "timer/local.h"
#include "timer/queue.h"
#include "timer/upkeep.h"
#include "timer/watchdog.h"

enum service_state { SERVICE_RUNNING, SERVICE_STOPPED, SERVICE_INHERITED };

/* Atomics are sequentially consistent. Each group that is written often has its own cache line. */
struct tick_service {
    _Atomic uint32_t state;
    int64_t (*clock)(void *context);
    void *clock_context;
    const struct driver *driver;
    bool has_executor;
    tick_config config; /* With the defaults filled in. */
    tick_service *next_registered;

    /* The driver will drain the inboxes by then. The dawn of time while it is at work.
     *
     *   armer                  driver
     *   post a hint            store wake_at
     *   load wake_at           drain             At least one side sees the other's store. */
    alignas(CACHE_LINE) _Atomic int64_t wake_at;

    alignas(CACHE_LINE) _Atomic size_t admitted; /* Live timers, if there is a max_timers. */
    alignas(CACHE_LINE) struct memory memory;

    alignas(CACHE_LINE) _Atomic uint32_t freeings; /* Changes when an awaited slot is freed. */
    _Atomic uint32_t visitors; /* Calls that wait or run callbacks. Destroying waits for them. */
    _Atomic bool driving;      /* A tick_poll, tick_advance or tick_jump is in progress. */
    _Atomic int64_t manual_now;
    struct alarm alarm;
    struct ticker ticker;
    struct upkeep upkeep;
    struct watchdog watchdog;

    struct dispatcher dispatcher;
    struct executor executor;
    struct queue queue;
    struct locals locals;
    struct callbacks callbacks;
    struct table table; /* Last: its end is not zeroed. */
};

HOT int64_t service_now(const tick_service *service) {
    return service->clock(service->clock_context);
}

HOT bool service_is_running(const tick_service *service) {
    return LIKELY(atomic_load(&service->state) == SERVICE_RUNNING);
}

/* What a public function checks first. Returns 0 or a negative errno. */
HOT int service_check(const tick_service *service) {
    if (UNLIKELY(service == NULL)) {
        return -EINVAL;
    }
    return UNLIKELY(atomic_load(&service->state) == SERVICE_INHERITED) ? -EOWNERDEAD : 0;
}

static inline uint64_t service_pending(const tick_service *service) {
    return level_of(locals_sum(&service->locals, COUNT_PENDING));
}

/* Calls the host's hook, on a thread of the service that is starting. */
void service_greet_thread(const tick_service *service, tick_role role, uint32_t index);

#endif
