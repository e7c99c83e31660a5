/* The public functions that create, stop and destroy a service, and read its clocks and
 * statistics. */
#include "timer/api/service.h"

#include <string.h>

#include "platform/cancel.h"
#include "platform/process.h"
#include "timer/api/config.h"
#include "timer/ops/life.h"
#include "timer/ops/timers.h"
#include "timer/thread/frame.h"

static const struct driver_kind *const driver_kinds[] = {
    [TICK_DRIVER_DEFAULT] = &thread_driver, [TICK_DRIVER_TIMERFD] = &thread_driver,
    [TICK_DRIVER_POLL] = &alarm_driver,     [TICK_DRIVER_ALARM] = &alarm_driver,
    [TICK_DRIVER_MANUAL] = &manual_driver,
};

PUBLIC int tick_version(void) {
    return TICK_VERSION;
}

static tick_service *service_allocate(const tick_allocator *host) {
    struct memory memory = {default_allocator, host->allocate != NULL, 0};
    if (memory.is_hosts) {
        memory.allocator = (struct allocator){host->allocate, host->deallocate, host->context};
    }
    tick_service *service = memory_allocate(&memory, sizeof *service, CACHE_LINE);
    if (service != NULL) {
        memset(service, 0, offsetof(tick_service, core.table.slots));
        service->core.service = service;
        service->core.memory = memory;
        service->driver.core = &service->core;
    }
    return service;
}

static int service_open(tick_service *service, tick_config config) {
    const struct driver_kind *kind = service->driver.kind = driver_kinds[config.driver];
    config_fill_defaults(&config, kind->has_tick_thread);
    host_hooks_shield(&service->host_hooks, &config);
    kind->attach(&service->driver, &config);
    const int error = core_open(&service->core, &config);
    return error != 0 || kind->open == NULL ? error : kind->open(&service->driver, &config);
}

/* Undoes as much of service_open as succeeded. */
static void service_close(tick_service *service) {
    core_quiesce(&service->core);
    if (service->driver.kind->close != NULL) {
        service->driver.kind->close(&service->driver);
    }
    core_close(&service->core);
    memory_free(&service->core.memory, service, sizeof *service);
}

PUBLIC int tick_service_create(const tick_config *config, tick_service **service) {
    const tick_config *given = config != NULL ? config : &(const tick_config){0};
    if (service == NULL || !config_is_valid(given)) {
        return -EINVAL;
    }
    tick_service *created = service_allocate(&given->allocator);
    if (created == NULL) {
        return -ENOMEM;
    }
    const int cancel_state = cancel_disable();
    const int error = service_open(created, *given);
    if (error != 0) {
        service_close(created);
    } else {
        *service = created;
    }
    cancel_restore(cancel_state);
    return error;
}

PUBLIC int tick_service_drain(tick_service *service, tick_ns until, tick_ns timeout) {
    process_notice_exit();
    const int error = service_check(service);
    if (error != 0) {
        return error;
    }
    return service->driver.kind->has_tick_thread ? timers_drain(&service->core, until, timeout)
                                                 : -ENOTSUP;
}

static int service_stop(tick_service *service, tick_ns timeout, bool runs_posts) {
    process_notice_exit();
    const int cancel_state = cancel_disable();
    int error = service_check(service);
    if (error == 0) {
        error = timers_stop(&service->core, timeout,
                            runs_posts && service->driver.kind->has_tick_thread);
    }
    cancel_restore(cancel_state);
    return error;
}

PUBLIC int tick_service_stop(tick_service *service, tick_ns timeout) {
    return service_stop(service, timeout, false);
}

PUBLIC int tick_service_finish(tick_service *service, tick_ns timeout) {
    return service_stop(service, timeout, true);
}

PUBLIC bool tick_service_is_stopped(const tick_service *service) {
    return service_check(service) == 0 && core_is(&service->core, CORE_STOPPED);
}

PUBLIC int tick_service_destroy(tick_service *service) {
    if (service_check(service) != 0) {
        return 0;
    }
    if (frame_is_within(&service->core)) {
        return -EDEADLK;
    }
    /* The finish fails only if a release forked, and this process is the child. */
    if (tick_service_finish(service, TICK_NEVER) == 0) {
        const int cancel_state = cancel_disable();
        service_close(service);
        cancel_restore(cancel_state);
    }
    return 0;
}

PUBLIC tick_ns tick_now(const tick_service *service) {
    return service != NULL ? core_now(&service->core) : 0;
}

PUBLIC tick_ns tick_deadline(const tick_service *service, tick_ns delay) {
    return time_add(tick_now(service), delay);
}

PUBLIC tick_ns tick_wall_now(const tick_service *service) {
    return service != NULL ? core_wall_now(&service->core) : 0;
}

PUBLIC size_t tick_pending_count(const tick_service *service) {
    return service_check(service) == 0 ? timers_pending(&service->core) : 0;
}

PUBLIC int tick_get_stats(const tick_service *service, tick_stats *stats) {
    const int error = stats != NULL ? service_check(service) : -EINVAL;
    if (error == 0) {
        timers_get_stats(&service->core, stats);
        stats->wakeups =
            atomic_load_explicit(&service->driver.tick_thread.wakeups, memory_order_relaxed);
    }
    return error;
}
