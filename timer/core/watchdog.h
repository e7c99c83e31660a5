/* The watchdog: a thread that reports callbacks that run for too long, if the host asks for one. */
#ifndef TIMER_CORE_WATCHDOG_H
#define TIMER_CORE_WATCHDOG_H

#include <tickpool.h>

#include "platform/mutex.h"
#include "platform/ring.h"
#include "platform/thread.h"

/* A running callback. Guarded by the watchdog's lock. */
struct watch {
    struct ring link;
    int64_t started;
    tick_timer timer;
    tick_callback callback;
};

struct watchdog {
    tick_watchdog config;
    struct thread thread;
    alignas(CACHE_LINE) struct mutex lock;
    struct ring watches;      /* Those not yet reported, in order of their starts. */
    _Atomic uint32_t closing; /* Relaxed: it publishes nothing. */
};

/* `watchdog` is zeroed. Its thread runs `body`, which calls watchdog_run. Returns 0 or a negative
 * errno; either way watchdog_close is due. */
int watchdog_open(struct watchdog *watchdog, const tick_config *config, void (*body)(void *context),
                  void *context);
void watchdog_run(struct watchdog *watchdog);
void watchdog_close(struct watchdog *watchdog);

HOT bool watchdog_is_on(const struct watchdog *watchdog) {
    return watchdog->config.after != 0;
}

/* Around a callback, on its thread. */
void watchdog_watch(struct watchdog *watchdog, struct watch *watch, tick_timer timer,
                    tick_callback callback);
void watchdog_unwatch(struct watchdog *watchdog, struct watch *watch);

#endif
