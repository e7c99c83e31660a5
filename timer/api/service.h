/* A service is a core and its driver. */
#ifndef TIMER_API_SERVICE_H
#define TIMER_API_SERVICE_H

#include "timer/api/hooks.h"
#include "timer/driver/driver.h"

struct tick_service {
    struct driver driver;
    struct host_hooks host_hooks;
    struct core core; /* The core comes last, because the array at its end is not zeroed. */
};

/* Most public functions make this check first. Returns -EINVAL for a null service, -EOWNERDEAD for
 * one that was inherited through a fork, and otherwise 0. */
HOT int service_check(const tick_service *service) {
    return UNLIKELY(service == NULL) ? -EINVAL : core_check(&service->core);
}

#endif
