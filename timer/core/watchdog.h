/* The watchdog is a thread that reports callbacks that run for too long. It exists only if the host
 * asks for it. */
#ifndef TIMER_CORE_WATCHDOG_H
#define TIMER_CORE_WATCHDOG_H

#include <tickpool.h>

#include "platform/mutex.h"
#include "platform/ring.h"
#include "platform/thread.h"

/* A watch describes one running callback. Guarded by the watchdog's lock. */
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
    struct ring watches;      /* The watches that have not been reported, oldest first. */
    _Atomic uint32_t closing; /* This flag is relaxed, since it publishes nothing. */
};

/* Starts the watchdog's thread if `config` asks for one. The thread runs `body`, which must call
 * watchdog_run. The caller has zeroed `watchdog`. Returns 0 or a negative errno; either way the
 * caller must call watchdog_close later. */
int watchdog_open(struct watchdog *watchdog, const tick_config *config, void (*body)(void *context),
                  void *context);
void watchdog_run(struct watchdog *watchdog);
void watchdog_close(struct watchdog *watchdog);

HOT bool watchdog_is_on(const struct watchdog *watchdog) {
    return watchdog->config.after != 0;
}

/* The thread that runs a callback calls watchdog_watch before it, and watchdog_unwatch after it. */
void watchdog_watch(struct watchdog *watchdog, struct watch *watch, tick_timer timer,
                    tick_callback callback);
void watchdog_unwatch(struct watchdog *watchdog, struct watch *watch);

#endif
