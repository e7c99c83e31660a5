/* Putting a service together, and taking it apart. */
#include "timer/service.h"

#include <string.h>

#include "platform/process.h"
#include "timer/config.h"
#include "timer/frame.h"
#include "timer/registry.h"

static const struct driver *const drivers[] = {
    [TICK_DRIVER_DEFAULT] = &ticker_driver, [TICK_DRIVER_TIMERFD] = &ticker_driver,
    [TICK_DRIVER_POLL] = &alarm_driver,     [TICK_DRIVER_ALARM] = &alarm_driver,
    [TICK_DRIVER_MANUAL] = &manual_driver,
};

PUBLIC int tick_version(void) {
    return TICK_VERSION;
}

void service_greet_thread(const tick_service *service, tick_role role, uint32_t index) {
    const tick_thread_hook *hook = &service->config.thread_hook;
    if (hook->started != NULL) {
        hook->started(hook->context, role, (int)index);
    }
}

static tick_service *service_allocate(const tick_config *config) {
    const tick_allocator *host = &config->allocator;
    struct memory memory = {default_allocator, host->allocate != NULL, 0};
    if (memory.is_hosts) {
        memory.allocator =
            (struct allocator){host->allocate, host->deallocate, NULL, host->context};
    }
    tick_service *service = memory_allocate(&memory, sizeof *service, CACHE_LINE);
    if (service != NULL) {
        memset(service, 0, offsetof(tick_service, table.slots));
        service->memory = memory;
        service->driver = drivers[config->driver];
        service->clock = config->clock == TICK_CLOCK_BOOTTIME ? clock_boottime : clock_monotonic;
        service->config = *config;
        config_fill_defaults(&service->config, service->driver->has_thread);
    }
    return service;
}

static int service_open(tick_service *service) {
    struct memory *memory = &service->memory;
    table_init(&service->table, memory, process_entropy());
    upkeep_init(&service->upkeep);
    if (!queue_init(&service->queue, memory, &service->table, service->config.queue,
                    service->driver->has_thread) ||
        !locals_init(&service->locals, memory, &service->table)) {
        return -ENOMEM;
    }
    int error = registry_add(service);
    error = error != 0 ? error : dispatch_open(service);
    error = error != 0 ? error : watchdog_open(service);
    return error != 0 ? error : service->driver->open(service);
}

/* Undoes as much of service_open as succeeded. Each part goes after all that could call into it. */
static void service_close(tick_service *service) {
    watchdog_close(service);
    for (uint32_t round = 0; atomic_load(&service->visitors) != 0; round++) {
        park_backoff(round);
    }
    locals_quiesce(&service->locals);
    service->driver->close(service);
    dispatch_close(service);
    registry_remove(service);
    locals_destroy(&service->locals);
    queue_destroy(&service->queue);
    table_destroy(&service->table);
    const struct allocator allocator = service->memory.allocator;
    memory_free(&service->memory, service, sizeof *service);
    allocator_purge(&allocator);
}

PUBLIC int tick_service_create(const tick_config *config, tick_service **service) {
    const tick_config *given = config != NULL ? config : &(const tick_config){0};
    if (service == NULL || config_check(given) != 0) {
        return -EINVAL;
    }
    tick_service *created = service_allocate(given);
    if (created == NULL) {
        return -ENOMEM;
    }
    const int error = service_open(created);
    if (error != 0) {
        service_close(created);
        return error;
    }
    *service = created;
    return 0;
}

PUBLIC int tick_service_destroy(tick_service *service) {
    if (service_check(service) != 0) {
        return 0;
    }
    if (frame_is_within(service)) {
        return -EDEADLK;
    }
    if (tick_service_stop(service, TICK_NEVER) ==
        0) { /* Or a release forked, and this is the child. */
        service_close(service);
    }
    return 0;
}

PUBLIC tick_ns tick_now(const tick_service *service) {
    return service != NULL ? service_now(service) : 0;
}

PUBLIC tick_ns tick_deadline(const tick_service *service, tick_ns delay) {
    return time_add(tick_now(service), delay);
}
