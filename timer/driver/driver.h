/* A driver waits for the earliest deadline, and then has the core make a pass. */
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
    /* Starts the driver, after the core has opened. Returns 0 or a negative errno. `open` and
     * `close` are null for a driver that has nothing to do in them. */
    int (*open)(struct driver *driver, const tick_config *config);
    /* Undoes `open`, even one that failed or never came. No other call is in progress. */
    void (*close)(struct driver *driver);
    /* Answers tick_next_deadline while the service runs. Any thread may call this function. */
    int64_t (*next_deadline)(struct driver *driver);
    /* These two functions are called before and after the pass of a tick_poll. `poll_begin` may be
     * null. `poll_end` does the poll's maintenance, and calls poll_finish. */
    void (*poll_begin)(struct driver *driver);
    void (*poll_end)(struct driver *driver, int64_t budget);
};

extern const struct driver_kind thread_driver, alarm_driver, manual_driver;

struct tick_thread {
    struct sleeper *sleeper;
    struct thread thread;
    int64_t spin;
    _Atomic uint32_t closing; /* This flag is relaxed, since it publishes nothing. */
    _Atomic uint64_t wakeups; /* This count is relaxed, since it is only a statistic. */
};

struct alarm {
    struct mutex lock; /* This lock is held to write the core's `wake_at`, and to call `set`. */
    void (*set)(void *context, int64_t deadline);
    void *context;
    /* The alarm must be set again, because a poll has begun or the alarm has gone off since
     * alarm_follow_jobs last set it. Guarded by `lock`. */
    bool is_spent;
    /* The alarm is set to go off at once, because jobs wait for a polling worker. Guarded by
     * `lock`. */
    bool has_jobs;
    bool has_descriptor;
    struct descriptor descriptor;
};

struct manual {
    _Atomic int64_t now;
    /* The wall clock's reading minus `now`. The offset is relaxed, since it publishes nothing. */
    _Atomic int64_t wall_offset;
};

/* A driver uses only one of `tick_thread`, `alarm` and `manual`, according to its kind. */
struct driver {
    const struct driver_kind *kind;
    struct core *core;
    _Atomic bool polling; /* A thread is making a pass for tick_poll, tick_advance or tick_jump. */
    struct tick_thread tick_thread;
    struct alarm alarm;
    struct manual manual;
};

/* Returns the hooks of a driver that runs on the system's clocks. */
static inline struct driver_hooks driver_hooks_for(struct driver *driver, tick_clock clock) {
    return (struct driver_hooks){.now = clock == TICK_CLOCK_BOOTTIME ? clock_boottime
                                                                     : clock_monotonic,
                                 .wall_now = clock_wall,
                                 .context = driver,
                                 .has_tick_thread = driver->kind->has_tick_thread};
}

/* Keeps the alarm right for polling workers. Sets the alarm to go off at once if jobs wait for a
 * thread, and otherwise for the next pass. Does nothing if the alarm already has that setting,
 * unless it `has_gone_off`. Also does nothing during a pass, because the thread that makes the pass
 * calls this function afterwards. */
void alarm_follow_jobs(struct driver *driver, bool has_gone_off);

/* These functions implement tick_poll (the first two), tick_fd, tick_advance and tick_jump, and
 * tick_set_wall_clock. The caller has checked that the driver allows the call, except for
 * driver_descriptor. */
int driver_poll(struct driver *driver, size_t limit);
int driver_poll_as_worker(struct driver *driver, size_t limit);
int driver_descriptor(const struct driver *driver);
int driver_move_clock(struct driver *driver, int64_t duration, bool in_one_step);
void driver_set_wall_clock(struct driver *driver, int64_t now);

#endif
