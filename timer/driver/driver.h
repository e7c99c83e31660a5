/* Drivers: what waits for the earliest deadline, and then has the core make a pass. */
#ifndef TIMER_DRIVER_DRIVER_H
#define TIMER_DRIVER_DRIVER_H

#include "platform/descriptor.h"
#include "platform/sleeper.h"
#include "timer/dispatch/dispatch.h"
#include "timer/dispatch/next.h"

struct driver;

struct driver_kind {
    bool has_tick_thread;
    /* Fills in the core's hooks and `wake_at`, before the core opens. */
    void (*attach)(struct driver *driver, const tick_config *config);
    /* After it has. Returns 0 or a negative errno. Null if there is nothing to do, as is the next.
     */
    int (*open)(struct driver *driver, const tick_config *config);
    /* Undoes `open`, even one that failed or never came. No other call is in progress. */
    void (*close)(struct driver *driver);
    /* tick_next_deadline, while the service runs. Any thread may call. */
    int64_t (*next_deadline)(struct driver *driver);
    /* Around a tick_poll's pass. The second does its maintenance, and calls poll_finish. */
    void (*poll_begin)(struct driver *driver);
    void (*poll_end)(struct driver *driver, int64_t budget);
};

extern const struct driver_kind thread_driver, alarm_driver, manual_driver;

struct tick_thread {
    struct sleeper *sleeper;
    struct thread thread;
    int64_t spin;
    _Atomic uint32_t closing; /* Relaxed: it publishes nothing. */
    _Atomic uint64_t wakeups; /* A statistic, so relaxed. */
};

struct alarm {
    struct mutex lock; /* Held to write the core's `wake_at`, and to call `set`. */
    void (*set)(void *context, int64_t deadline);
    void *context;
    bool is_spent; /* A poll has begun since `set` was last called. Guarded by `lock`. */
    bool has_jobs; /* It is set for now, since jobs wait for a poller. Guarded by `lock`. */
    bool has_descriptor;
    struct descriptor descriptor;
};

struct manual {
    _Atomic int64_t now;
    _Atomic int64_t wall_offset; /* From `now` to the wall clock. Relaxed: it publishes nothing. */
};

/* Only its own kind's part is in use. */
struct driver {
    const struct driver_kind *kind;
    struct core *core;
    _Atomic bool polling; /* A thread is making a pass for tick_poll, tick_advance or tick_jump. */
    struct tick_thread tick_thread;
    struct alarm alarm;
    struct manual manual;
};

/* The hooks of a driver that runs on the system's clocks. */
static inline struct driver_hooks driver_hooks_for(struct driver *driver, tick_clock clock) {
    return (struct driver_hooks){.now = clock == TICK_CLOCK_BOOTTIME ? clock_boottime
                                                                     : clock_monotonic,
                                 .wall_now = clock_wall,
                                 .context = driver,
                                 .has_tick_thread = driver->kind->has_tick_thread};
}

/* For polling workers: sets the alarm for now if jobs wait for a thread, and else for the next
 * pass. It does nothing if the alarm is set so already, unless it `has_gone_off`. Nor does it
 * during a pass, whose thread will call it afterwards. */
void alarm_follow_jobs(struct driver *driver, bool has_gone_off);

/* These have the contracts of their namesakes in tickpool.h, for the drivers that those allow. */
int driver_poll(struct driver *driver, size_t limit);
int driver_poll_as_worker(struct driver *driver, size_t limit);
int driver_descriptor(const struct driver *driver);
int driver_move_clock(struct driver *driver, int64_t duration, bool in_one_step);
void driver_set_wall_clock(struct driver *driver, int64_t now);

#endif
