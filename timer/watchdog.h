/* The watchdog: a thread that reports callbacks that run for too long, if the host asks for one. */
#ifndef TIMER_WATCHDOG_H
#define TIMER_WATCHDOG_H

#include <tickpool.h>

#include "platform/mutex.h"
#include "platform/thread.h"

/* A running callback. Guarded by the watchdog's lock. */
struct watch {
    struct watch *earlier, *later;
    int64_t started;
    tick_timer timer;
    tick_callback callback;
};

struct watchdog {
    struct mutex lock;
    struct watch ring; /* Closes the ring of those not yet reported, in order of their starts. */
    _Atomic uint32_t closing;
    struct thread thread;
};

/* Returns 0 or a negative errno; either way watchdog_close is due. */
int watchdog_open(tick_service *service);
void watchdog_close(tick_service *service);

/* Around a callback, on its thread. */
void watchdog_watch(struct watchdog *watchdog, struct watch *watch, tick_timer timer,
                    tick_callback callback);
void watchdog_unwatch(struct watchdog *watchdog, struct watch *watch);

#endif
