/* The state that all of a service's layers share. The code below timer/driver never calls a driver
 * directly: it has a clock to read, a function that wakes the driver, and a few facts about it. */
#ifndef TIMER_CORE_CORE_H
#define TIMER_CORE_CORE_H

#include <tickpool.h>

#include "executor/executor.h"
#include "timer/core/watchdog.h"
#include "timer/slot/callbacks.h"
#include "timer/thread/local.h"

/* Bits of the core's state. Starting and cancelling take their shortcuts only if none is set. */
enum {
    CORE_STOPPED = 1 << 0,   /* A stop or a finish has ended the timers, and refuses new ones. */
    CORE_HALTED = 1 << 1,    /* Nothing fires any more, not even the posts that a finish runs. */
    CORE_INHERITED = 1 << 2, /* This is the child of a fork(). */
    CORE_CAPPED = 1 << 3,    /* The service has a max_timers. */
    CORE_DRAINING = 1 << 4,  /* A tick_service_drain is in progress. */
    CORE_SANITIZED = 1 << 5, /* The program has a sanitizer's runtime. */
};

/* What the driver gives the core. */
struct driver_hooks {
    int64_t (*now)(void *context);
    void *now_context;
    int64_t (*wall_now)(void *context);
    /* The core needs a pass by `deadline`, which was before `wake_at`. Any thread may call. */
    void (*wake)(void *context, int64_t deadline);
    void *context;
    int64_t patience;      /* How late maintenance may start before it is worth a call of `wake`. */
    bool only_armers_wake; /* No thread that only cancels may call it. */
    bool has_tick_thread;
    bool has_polling_workers;
    bool is_manual; /* The clock moves only when told to. */
};

/* For dispatch.c. Only the driver writes it, but for `repacked`. */
struct dispatcher {
    struct items progress[QUEUE_COUNT]; /* Through each queue's `due`. */
    uint32_t stalled;   /* A bit for each queue, and for sweeps, that the last pass was stuck on. */
    enum queue_id last; /* The queue that had the last turn. */
    int64_t burst;      /* Work on the ordinary queue since it last had nothing due. */
    int64_t swept_at;   /* The time of the pass that last handed out a slice of sweeping. */
    struct arena arena;
    struct arena repacked; /* For the jobs that a purge moves. Guarded by the run queue's lock. */
};

/* For maintenance.c. Guarded by the queues' lock, but the atomics may be read without it. They
 * are relaxed: such a look only decides whether to help. */
struct maintenance {
    _Atomic bool compacting;
    bool thorough;
    _Atomic bool trimming;
    _Atomic int64_t trim_at;
    _Atomic size_t
        backlog_at_trim; /* The items that waited for the pool when the last trim began. */
    int64_t resume_at;
    _Atomic uint64_t compactions;
};

/* For sweep_queue.c: the ended groups whose descendants are left for later. */
struct sweeps {
    struct mutex lock;    /* Guards their list, and `baseline`. */
    uint32_t first, last; /* The newest and the oldest. */
    size_t baseline;      /* A number of timers that have been live at once. */
    /* Whoever sets `any` or lowers `handed_out` then loads the core's `wake_at`, as an armer does.
     */
    _Atomic bool any;
    _Atomic uint32_t overdue; /* Slices to hand out before more timers. Relaxed: it sets a pace. */
    _Atomic uint32_t handed_out; /* Slices that have been handed out and have not begun. */
};

/* For drains.c. */
struct drains {
    struct mutex lock; /* Held to write the rest, and chunks' stamps and marks. */
    uint32_t count;
    int64_t until, began; /* The latest of theirs. */
    /* Counts the armings that a drain must go back for, and publishes their chunks' stamps. */
    _Atomic uint64_t stamps;
};

/* For waiters.c. */
struct waiters {
    struct mutex lock; /* Guards the list. Taken with a slot locked, never the other way round. */
    struct ring all;
    _Atomic uint32_t count; /* Lowering it is relaxed, since a stale count only costs a look. */
};

/* A limit on live timers: max_timers or max_posts. The count is relaxed: it falls before the slot
 * that shows the timer's end is unlocked. */
struct cap {
    alignas(CACHE_LINE) _Atomic size_t admitted;
    size_t most; /* If this is 0 there is no limit, and nothing is counted. */
};

/* Each group that is written often has its own cache line. */
struct core {
    _Atomic uint32_t state;
    bool has_executor;
    struct slack slack;
    struct driver_hooks driver;
    tick_service *service; /* Only to pass to callbacks. */
    bool posts_skip_queue; /* Posts and triggers go straight to the service's own pool. */
    uint64_t seed;
    tick_thread_hook thread_hook;

    /* The driver will begin a pass by then. TIME_MIN while it is at work.
     *
     *   armer                  driver
     *   push an entry          store wake_at
     *   load wake_at           drain             At least one side sees the other's store.
     *
     * Those four steps are sequentially consistent. The driver's other writes are relaxed, as are
     * all accesses under the alarm's lock: each happens before the next such store. */
    alignas(CACHE_LINE) _Atomic int64_t wake_at;

    struct cap timer_cap, post_cap;
    alignas(CACHE_LINE) struct memory memory;

    /* Calls that wait or run callbacks. Destroying waits for them. Raising the count is relaxed,
     * since whatever allows a destroy during the call comes later and synchronises. */
    alignas(CACHE_LINE) _Atomic uint32_t active_calls;
    struct drains drains;
    struct waiters waiters;
    int64_t clock_origin; /* For gdb: the wall clock's reading when the system's read 0. */
    struct watchdog watchdog;
    alignas(CACHE_LINE) struct sweeps sweeps;
    alignas(CACHE_LINE) struct maintenance maintenance;
    alignas(CACHE_LINE) struct dispatcher dispatcher;

    struct executor executor;
    struct queues queues;
    struct locals locals;
    struct callbacks callbacks;
    struct table table; /* Last: its end is not zeroed. */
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

/* Reads the clocks of the queues that exist. The service's clock comes first, so that a stall
 * between the readings makes an estimate early. */
static inline struct instant core_instant(const struct core *core) {
    struct instant at = {.on = {core_now(core), TIME_MIN}};
    FOR_EACH_QUEUE(queue, &core->queues) {
        if (queue->base != BASE_SERVICE) {
            at.on[queue->base] = core_read(core, queue->base);
        }
    }
    return at;
}

/* When the service's clock will show a deadline of that queue, which exists. */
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

/* Whether anything can still fire: the service runs, or is finishing its posts. */
HOT bool core_is_firing(const struct core *core) {
    return !core_is(core, CORE_HALTED | CORE_INHERITED);
}

/* Whether a stop has ended the timer that has these SLOT_ bits, whatever its slot shows. */
HOT bool core_has_stopped(const struct core *core, uint32_t state) {
    return !core_is_running(core) && !(state_is_waiting_post(state) && core_is_firing(core));
}

/* Returns 0 or a negative errno. */
HOT int core_check(const struct core *core) {
    return core_is(core, CORE_INHERITED) ? -EOWNERDEAD : 0;
}

/* What a start or a reset returns once the core is not running. */
static inline int core_refusal(const struct core *core) {
    return core_check(core) != 0 ? -EOWNERDEAD : -ECANCELED;
}

/* Sees to it that the driver begins a pass by `deadline`. */
static inline void core_wake_by(struct core *core, int64_t deadline) {
    if (deadline < atomic_load(&core->wake_at)) {
        core->driver.wake(core->driver.context, deadline);
    }
}

/* Calls the host's hook, on a thread of the service that is starting. */
static inline void core_thread_started(const struct core *core, tick_role role, uint32_t index) {
    if (core->thread_hook.started != NULL) {
        core->thread_hook.started(core->thread_hook.context, role, (int)index);
    }
}

#endif
