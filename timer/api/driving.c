/* The public functions for a host that drives the service, or runs its jobs. */
#include "timer/api/service.h"

PUBLIC int tick_fd(const tick_service *service) {
    const int error = service_check(service);
    return error != 0 ? error : driver_descriptor(&service->driver);
}

PUBLIC int tick_poll(tick_service *service, size_t limit) {
    const int error = service_check(service);
    if (error != 0) {
        return error;
    }
    struct driver *driver = &service->driver;
    if (service->core.driver.has_polling_workers) {
        return driver_poll_as_worker(driver, limit);
    }
    return driver->kind->has_tick_thread ? -ENOTSUP : driver_poll(driver, limit);
}

PUBLIC tick_ns tick_next_deadline(tick_service *service) {
    if (service == NULL || !core_is_running(&service->core)) {
        return TICK_NEVER;
    }
    return service->driver.kind->next_deadline(&service->driver);
}

/* Returns 0 if the service has a manual clock and `time` is not negative, and otherwise a negative
 * errno. */
static int manual_check(const tick_service *service, tick_ns time) {
    const int error = time < 0 ? -EINVAL : service_check(service);
    return error != 0 || service->driver.kind == &manual_driver ? error : -ENOTSUP;
}

PUBLIC int tick_advance(tick_service *service, tick_ns duration) {
    const int error = manual_check(service, duration);
    return error != 0 ? error : driver_move_clock(&service->driver, duration, false);
}

PUBLIC int tick_jump(tick_service *service, tick_ns duration) {
    const int error = manual_check(service, duration);
    return error != 0 ? error : driver_move_clock(&service->driver, duration, true);
}

PUBLIC int tick_set_wall_clock(tick_service *service, tick_ns now) {
    const int error = manual_check(service, now);
    if (error == 0) {
        driver_set_wall_clock(&service->driver, now);
    }
    return error;
}

PUBLIC uint64_t tick_job_lane(const void *job) {
    return job != NULL ? ((const struct job *)job)->kind.lane : 0;
}

PUBLIC bool tick_job_is_urgent(const void *job) {
    return job != NULL && ((const struct job *)job)->kind.priority == PRIORITY_URGENT;
}
