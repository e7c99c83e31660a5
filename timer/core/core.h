/* The core is the state that all of a service's layers share. The code below timer/driver never
 * calls a driver directly. It has only `struct driver_hooks`: clocks to read, a function that wakes
 * the driver, and a few facts about the driver. */
#ifndef TIMER_CORE_CORE_H
#define TIMER_CORE_CORE_H

#include <tickpool.h>

#include "executor/executor.h"
#include "timer/core/watchdog.h"
#include "timer/slot/callbacks.h"
#include "timer/thread/local.h"

/* The bits of the core's state. Starting, cancelling and sweeping take their shortcuts only if no
 * bit is set. */
enum {
    CORE_STOPPED = 1 << 0, /* A stop or a finish has ended the timers, and new ones are refused. */
    CORE_HALTED = 1 << 1,  /* Nothing fires any more, not even the posts that a finish runs. */
    CORE_INHERITED = 1 << 2, /* This process is the child of a fork(), and inherited the service. */
    CORE_CAPPED = 1 << 3,    /* The service has a max_timers. */
    CORE_DRAINING = 1 << 4,  /* A tick_service_drain is in progress. */
    CORE_SANITIZED = 1 << 5, /* The program has a sanitizer's runtime. */
};

/* The driver gives the core these functions and facts. */
struct driver_hooks {
    int64_t (*now)(void *context);
    void *now_context;
    int64_t (*wall_now)(void *context);
    /* Tells the driver that the core needs a pass by `deadline`, which the caller has seen to be
     * before the core's `wake_at`. Any thread may call this function. */
    void (*wake)(void *context, int64_t deadline);
    void *context;
    /* An assist wakes the driver for maintenance only if the work would otherwise start more than
     * this much late. */
    int64_t patience;
    /* A thread that has never armed a timer must not call `wake` when it assists. */
    bool only_armers_wake;
    bool has_tick_thread;
    bool has_polling_workers;
    bool is_manual; /* The clock moves only when the host moves it. */
};

/* The state of dispatch.c. Only the driver writes it, except for `repacked`. */
struct dispatcher {
    /* These say how much of each queue's `due` array has been handed out. */
    struct items progress[QUEUE_COUNT];
    /* A bit for each queue whose entries the last pass could not hand out, and STALLED_SWEEPS if it
     * could not hand out a slice of sweeping. */
    uint32_t stalled;
    enum queue_id last; /* The queue that was served last. */
    /* The entries touched in the ordinary queue since that queue last had nothing due. */
    int64_t burst;
    int64_t swept_at; /* The time of the pass that last handed out a slice of sweeping. */
    struct arena arena;
    /* The memory for the jobs that a purge moves. Guarded by the run queue's lock. */
    struct arena repacked;
};

/* The state of maintenance.c. Guarded by the queues' lock, but the atomics may be read without it.
 * They are relaxed, since a load without the lock only decides whether to assist. */
struct maintenance {
    _Atomic bool compacting;
    bool thorough;
    _Atomic bool trimming;
    _Atomic int64_t trim_at;
    int64_t trim_left; /* The work that the trim in progress may still do, as a budget counts it. */
    /* The number of items that waited for the pool when the last trim began. */
    _Atomic size_t backlog_at_trim;
    int64_t resume_at;
    _Atomic uint64_t compactions;
};

/* The state of sweep_queue.c, which lists the ended groups whose descendants await a sweep. */
struct sweeps {
    struct mutex lock;    /* This lock guards the list of groups, and `baseline`. */
    uint32_t first, last; /* The indices of the newest and the oldest group in the list. */
    /* A number of timers that are known to have been live at once. Slices become overdue when the
     * table grows far beyond this number. */
    size_t baseline;
    /* `any` is true while the list has a group. A thread that sets `any` or lowers `handed_out`
     * then loads the core's `wake_at`, as a thread does that has armed a timer. */
    _Atomic bool any;
    /* The number of slices to hand out before any more timers. The count is relaxed, since it only
     * sets a pace. */
    _Atomic uint32_t overdue;
    _Atomic uint32_t handed_out; /* Slices that have been handed out and have not begun. */
};

/* The state of drains.c. */
struct drains {
    /* This lock is held to write the other fields, and the stamps and marks of the table's
     * chunks. */
    struct mutex lock;
    uint32_t count;
    /* The latest `until` of the drains in progress, and the latest time at which a drain began. */
    int64_t until, began;
    /* Counts the armings that a drain must go back for. Each such arming stamps its chunk with the
     * new count, and storing the count publishes that stamp. */
    _Atomic uint64_t stamps;
};

/* The state of waiters.c. */
struct waiters {
    /* This lock guards the list. A thread may take it with a slot locked, but never locks a slot
     * while holding it. */
    struct mutex lock;
    struct ring all;
    /* The length of the list. Lowering it is relaxed, since a count that is too high only costs a
     * search of the list. */
    _Atomic uint32_t count;
};

/* A cap is a limit on live timers: max_timers or max_posts. The count is relaxed, because it falls
 * before the slot that shows the timer's end is unlocked. */
struct cap {
    alignas(CACHE_LINE) _Atomic size_t admitted;
    size_t most; /* If this is 0 there is no limit, and nothing is counted. */
};

/* Each set of fields that is written often has its own cache line. */
struct core {
    _Atomic uint32_t state;
    bool has_executor;
    struct slack slack;
    struct driver_hooks driver;
    tick_service *service; /* The core only passes this pointer to callbacks. */
    bool posts_skip_queue; /* Posts and triggers go straight to the service's own pool. */
    uint64_t seed;
    tick_thread_hook thread_hook;

    /* The driver will begin a pass by this time. The value is TIME_MIN while the driver is at work.
     *
     *   arming thread          driver
     *   push an entry          store wake_at
     *   load wake_at           gather the inboxes    At least one side sees the other's store.
     *
     * Those four steps are sequentially consistent. The driver's other writes are relaxed, as are
     * all other accesses under the alarm's lock, because each happens before the driver's next
     * store in that diagram. */
    alignas(CACHE_LINE) _Atomic int64_t wake_at;

    struct cap timer_cap, post_cap;
    alignas(CACHE_LINE) struct memory memory;

    /* Counts the calls in progress that wait or run callbacks. tick_service_destroy waits for the
     * count to reach 0. Raising the count is relaxed, since whatever allows a destroy during the
     * call comes later and synchronises. */
    alignas(CACHE_LINE) _Atomic uint32_t active_calls;
    struct drains drains;
    struct waiters waiters;
    /* The wall clock's reading when the system's clock read 0. Only the gdb script uses it. */
    int64_t clock_origin;
    struct watchdog watchdog;
    alignas(CACHE_LINE) struct sweeps sweeps;
    alignas(CACHE_LINE) struct maintenance maintenance;
    alignas(CACHE_LINE) struct dispatcher dispatcher;

    alignas(CACHE_LINE) struct pages pages;
    struct executor executor;
    struct queues queues;
    struct locals locals;
    struct callbacks callbacks;
    struct table table; /* The table comes last, because the array at its end is not zeroed. */
};

HOT int64_t core_now(const struct core *core) {
    return core->driver.now(core->driver.now_context);
}

static inline int64_t core_wall_now(const struct core *core) {
    return core->driver.wall_now(core->driver.context);
}

static inline int64_t core_read(const struct core *core, enum time_base base) {
    return base == BASE_SERVICE ? core_now(core) : core_wall_now(core);
}

/* Reads the clock of each queue that exists. The service's clock is read first, so that a stall
 * between the readings makes an estimate early rather than late. */
static inline struct instant core_instant(const struct core *core) {
    struct instant at = {.on = {core_now(core), TIME_MIN}};
    FOR_EACH_QUEUE(queue, &core->queues) {
        if (queue->base != BASE_SERVICE) {
            at.on[queue->base] = core_read(core, queue->base);
        }
    }
    return at;
}

/* Converts a deadline on the clock of `queue` to the service's clock. The queue must exist. */
static inline int64_t core_estimate(const struct core *core, enum queue_id queue,
                                    int64_t deadline) {
    const enum time_base base = queue_traits(queue).base;
    return base_can_step(base) ? instant_estimate(core_instant(core), base, deadline) : deadline;
}

HOT bool core_is(const struct core *core, uint32_t any_of) {
    return UNLIKELY(atomic_load(&core->state) & any_of);
}

HOT bool core_is_running(const struct core *core) {
    return !core_is(core, CORE_STOPPED | CORE_INHERITED);
}

/* Returns whether anything can still fire, which is so while the service runs, and while
 * tick_service_finish lets the posts run. */
HOT bool core_is_firing(const struct core *core) {
    return !core_is(core, CORE_HALTED | CORE_INHERITED);
}

/* Returns whether a stop has ended the timer whose SLOT_ bits are `state`, even if its slot does
 * not show that yet. */
HOT bool core_has_stopped(const struct core *core, uint32_t state) {
    return !core_is_running(core) && !(state_is_waiting_post(state) && core_is_firing(core));
}

/* Returns -EOWNERDEAD if the service was inherited through a fork, and otherwise 0. */
HOT int core_check(const struct core *core) {
    return core_is(core, CORE_INHERITED) ? -EOWNERDEAD : 0;
}

/* Returns the error that a start or a reset gives once the core is not running. */
static inline int core_refusal(const struct core *core) {
    return core_check(core) != 0 ? -EOWNERDEAD : -ECANCELED;
}

/* Makes sure that the driver begins a pass by `deadline`. */
static inline void core_wake_by(struct core *core, int64_t deadline) {
    if (deadline < atomic_load(&core->wake_at)) {
        core->driver.wake(core->driver.context, deadline);
    }
}

/* Calls the host's thread hook. Each thread of the service calls this function as it starts. */
static inline void core_thread_started(const struct core *core, tick_role role, uint32_t index) {
    if (core->thread_hook.started != NULL) {
        core->thread_hook.started(core->thread_hook.context, role, (int)index);
    }
}

#endif
