/* The watchdog's thread sleeps until the oldest running callback has run for too long. If no
 * callback is running, it sleeps for the whole time that a callback is allowed. So starting a
 * callback never has to wake the thread. */
#include "timer/core/watchdog.h"

void watchdog_watch(struct watchdog *watchdog, struct watch *watch, tick_timer timer,
                    tick_callback callback) {
    mutex_lock(&watchdog->lock);
    *watch = (struct watch){.started = clock_monotonic(NULL), .timer = timer, .callback = callback};
    ring_append(&watchdog->watches, &watch->link);
    mutex_unlock(&watchdog->lock);
}

void watchdog_unwatch(struct watchdog *watchdog, struct watch *watch) {
    mutex_lock(&watchdog->lock);
    ring_remove(&watch->link);
    mutex_unlock(&watchdog->lock);
}

void watchdog_run(struct watchdog *watchdog) {
    const tick_watchdog *config = &watchdog->config;
    while (!atomic_load_explicit(&watchdog->closing, memory_order_relaxed)) {
        mutex_lock(&watchdog->lock);
        const int64_t now = clock_monotonic(NULL);
        const struct watch oldest = ring_is_empty(&watchdog->watches)
                                        ? (struct watch){.started = now}
                                        : *CONTAINER_OF(watchdog->watches.next, struct watch, link);
        const int64_t overdue_at = time_add(oldest.started, config->after);
        if (overdue_at <= now) {
            ring_remove(watchdog->watches.next);
        }
        mutex_unlock(&watchdog->lock);
        if (overdue_at <= now) {
            config->report(config->context, oldest.timer, oldest.callback, now - oldest.started);
        } else {
            park_wait(&watchdog->closing, false, overdue_at);
        }
    }
}

int watchdog_open(struct watchdog *watchdog, const tick_config *config, void (*body)(void *context),
                  void *context) {
    watchdog->config = config->watchdog;
    ring_init(&watchdog->watches);
    watchdog->thread = (struct thread){.name = "tick-watchdog",
                                       .stack_size = config->stack_size,
                                       .body = body,
                                       .context = context};
    return watchdog_is_on(watchdog) ? thread_start(&watchdog->thread) : 0;
}

void watchdog_close(struct watchdog *watchdog) {
    atomic_store_explicit(&watchdog->closing, true, memory_order_relaxed);
    park_wake_one(&watchdog->closing);
    thread_join(&watchdog->thread);
}
