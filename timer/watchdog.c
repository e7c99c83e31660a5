/* The thread sleeps until the oldest callback is overdue, or for a whole term if none is running,
 * so starting a callback never has to wake it. */
#include "timer/watchdog.h"

#include "timer/frame.h"
#include "timer/service.h"

/* Leaves it a ring of its own, so a second time does nothing. */
static void unlink_locked(struct watch *watch) {
    watch->earlier->later = watch->later;
    watch->later->earlier = watch->earlier;
    watch->earlier = watch->later = watch;
}

void watchdog_watch(struct watchdog *watchdog, struct watch *watch, tick_timer timer,
                    tick_callback callback) {
    struct watch *ring = &watchdog->ring;
    mutex_lock(&watchdog->lock);
    *watch = (struct watch){ring->earlier, ring, clock_monotonic(NULL), timer, callback};
    ring->earlier->later = watch;
    ring->earlier = watch;
    mutex_unlock(&watchdog->lock);
}

void watchdog_unwatch(struct watchdog *watchdog, struct watch *watch) {
    mutex_lock(&watchdog->lock);
    unlink_locked(watch);
    mutex_unlock(&watchdog->lock);
}

static void watchdog_main(void *context) {
    tick_service *service = context;
    struct watchdog *watchdog = &service->watchdog;
    const tick_watchdog *config = &service->config.watchdog;
    service_greet_thread(service, TICK_ROLE_WATCHDOG, 0);
    struct frame frame = {.service = service};
    frame_enter(&frame);
    while (!atomic_load(&watchdog->closing)) {
        mutex_lock(&watchdog->lock);
        const int64_t now = clock_monotonic(NULL);
        watchdog->ring.started = now;
        const struct watch oldest = *watchdog->ring.later;
        const int64_t overdue_at = time_add(oldest.started, config->after);
        if (overdue_at <= now) {
            unlink_locked(watchdog->ring.later);
        }
        mutex_unlock(&watchdog->lock);
        if (overdue_at <= now) {
            config->report(config->context, oldest.timer, oldest.callback, now - oldest.started);
        } else {
            park_wait(&watchdog->closing, false, overdue_at);
        }
    }
    frame_leave(&frame);
}

int watchdog_open(tick_service *service) {
    struct watchdog *watchdog = &service->watchdog;
    watchdog->ring.earlier = watchdog->ring.later = &watchdog->ring;
    watchdog->thread = (struct thread){.name = "tick-watchdog",
                                       .stack_size = service->config.stack_size,
                                       .body = watchdog_main,
                                       .context = service};
    return service->config.watchdog.after != 0 ? thread_start(&watchdog->thread) : 0;
}

void watchdog_close(tick_service *service) {
    atomic_store(&service->watchdog.closing, true);
    park_wake_one(&service->watchdog.closing);
    thread_join(&service->watchdog.thread);
}
