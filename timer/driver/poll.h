/* The code that the drivers with no thread have in common. Callers lend their own threads to such a
 * driver, one caller at a time. */
#ifndef TIMER_DRIVER_POLL_H
#define TIMER_DRIVER_POLL_H

#include "timer/core/handover.h"
#include "timer/driver/driver.h"

/* Runs `body` as the service's only tick_poll, tick_advance or tick_jump in progress. Then runs the
 * driver's poll_end, even if a callback ends the thread. Returns the pass's count, or a negative
 * errno. */
int poll_run(struct driver *driver, struct pass pass,
             void (*body)(struct driver *driver, struct pass *pass, void *context), void *context);

/* Returns a pass with the limit and the budget that tick_poll's `limit` calls for. */
struct pass poll_pass_for(size_t limit);

/* Makes one pass through poll_run, with the limit and the budget of `pass`. */
int poll_once(struct driver *driver, struct pass pass);

/* Marks the poll as over, so that the next poll may begin. */
static inline void poll_finish(struct driver *driver) {
    handover(driver->core, HANDOVER_SERVICE_DRIVEN, 0);
    atomic_store(&driver->polling, false);
}

#endif
