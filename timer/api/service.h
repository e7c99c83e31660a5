/* A service is a core and its driver. */
#ifndef TIMER_API_SERVICE_H
#define TIMER_API_SERVICE_H

#include "timer/api/hooks.h"
#include "timer/driver/driver.h"

struct tick_service {
    struct driver driver;
    struct host_hooks host_hooks;
    struct core core; /* Last: its end is not zeroed. */
};

/* What most public functions check first. Returns 0 or a negative errno. */
HOT int service_check(const tick_service *service) {
    return UNLIKELY(service == NULL) ? -EINVAL : core_check(&service->core);
}

#endif
