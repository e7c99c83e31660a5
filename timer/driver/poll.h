/* What the drivers with no thread have in common: a caller lends its own, one at a time. */
#ifndef TIMER_DRIVER_POLL_H
#define TIMER_DRIVER_POLL_H

#include "timer/core/handover.h"
#include "timer/driver/driver.h"

/* Runs `body` as the service's one tick_poll, tick_advance or tick_jump, and then the driver's
 * poll_end, even if a callback ends the thread. Returns the pass's count, or a negative errno. */
int poll_run(struct driver *driver, struct pass pass,
             void (*body)(struct driver *driver, struct pass *pass, void *context), void *context);

/* A pass with the limit and the budget that tick_poll's `limit` calls for. */
struct pass poll_pass_for(size_t limit);

/* Makes that pass through poll_run. */
int poll_once(struct driver *driver, struct pass pass);

/* Lets the next one begin. */
static inline void poll_finish(struct driver *driver) {
    handover(driver->core, HANDOVER_SERVICE_DRIVEN, 0);
    atomic_store(&driver->polling, false);
}

#endif
