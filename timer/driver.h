/* Drivers: what waits for the earliest deadline, and hands out what is due. */
#ifndef TIMER_DRIVER_H
#define TIMER_DRIVER_H

#include <tickpool.h>

#include "platform/descriptor.h"
#include "platform/mutex.h"
#include "platform/sleeper.h"
#include "platform/thread.h"

struct driver {
    bool has_thread;
    /* Sets the service's clock and `wake_at`. Returns 0 or a negative errno. */
    int (*open)(tick_service *service);
    /* A hint has been posted for `deadline`, which was before `wake_at`. Any thread may call. */
    void (*wake)(tick_service *service, int64_t deadline);
    /* Upkeep has been asked for. Any thread may call. */
    void (*tidy)(tick_service *service);
    /* tick_next_deadline, while the service runs. Any thread may call. */
    int64_t (*next_deadline)(tick_service *service);
    /* A tick_poll starts, and ends by calling drive_finish. Null if there is a tick thread. */
    void (*poll_begin)(tick_service *service);
    void (*poll_end)(tick_service *service);
    /* Undoes `open`, even one that failed. No other call is in progress. */
    void (*close)(tick_service *service);
};

extern const struct driver ticker_driver, alarm_driver, manual_driver;

struct ticker {
    struct sleeper *sleeper;
    struct thread thread;
    _Atomic uint32_t closing;
    _Atomic uint64_t wakeups; /* A statistic, so relaxed. */
};

struct alarm {
    struct mutex lock; /* Held to write `wake_at`, and to call `set`. */
    void (*set)(void *context, int64_t deadline);
    void *context;
    struct descriptor descriptor; /* For TICK_DRIVER_POLL. */
};

/* For a driver with no thread: runs `body` as the service's one tick_poll, tick_advance or
 * tick_jump, and then `end`, even if a callback ends the thread. Both are given `context`, and
 * `end` calls drive_finish. Returns 0 or a negative errno. */
int drive(tick_service *service, void (*body)(void *context), void (*end)(void *context),
          void *context);

/* Lets the next drive begin. */
void drive_finish(tick_service *service);

/* For a driver that sets `wake_at` to the earliest hint: that, or now while it is at work. */
int64_t drive_next_wake(tick_service *service);

static inline int count_result(uint64_t count) {
    return count < INT32_MAX ? (int)count : INT32_MAX;
}

#endif
