/* Implements TICK_DRIVER_MANUAL, whose clock moves only when the host moves it. */
#include "timer/core/maintenance.h"
#include "timer/driver/poll.h"
#include "timer/ops/timers.h"
#include "timer/thread/frame.h"

/* While the pool is busy, the driver looks this often for due timers, which the running callbacks
 * may be waiting for. */
#define LOOK_AGAIN TIME_MS

static int64_t manual_now(void *context) {
    return atomic_load(&((const struct driver *)context)->manual.now);
}

static int64_t manual_wall_now(void *context) {
    const struct driver *driver = context;
    return time_add(manual_now(context),
                    atomic_load_explicit(&driver->manual.wall_offset, memory_order_relaxed));
}

void driver_set_wall_clock(struct driver *driver, int64_t now) {
    atomic_store_explicit(&driver->manual.wall_offset, now - manual_now(driver),
                          memory_order_relaxed);
}

/* Runs callbacks until nothing is due and the pool is idle. With no pool, each pass takes only one
 * timer, so that a timer that a callback arms takes its proper place among the rest. */
static void run_all_due(struct core *core) {
    while (core_check(core) == 0) {
        const bool was_idle = executor_is_idle(&core->executor);
        if (was_idle) {
            handover(core, HANDOVER_SERVICE_AWAITED, 0);
            handover(core, HANDOVER_SERVICE_DRIVEN, 0);
        }
        struct pass pass = {dispatch_instant(core), .limit = core->has_executor ? SIZE_MAX : 1,
                            .budget = WORK_UNLIMITED};
        dispatch_run(core, &pass);
        if (!pass.found_work && was_idle) {
            return;
        }
        if (!pass.found_work || dispatch_is_stalled(core)) {
            executor_await(&core->executor, time_limit(LOOK_AGAIN));
        }
    }
}

struct move {
    int64_t duration;
    bool in_one_step;
};

static uint64_t fired_count(const struct core *core) {
    uint64_t sums[COUNT_FIRED + 1];
    locals_sum(&core->locals, sums, COUNT_FIRED + 1);
    return sums[COUNT_FIRED];
}

static void move_run(struct driver *driver, struct pass *pass, void *context) {
    const struct move *move = context;
    struct core *core = driver->core;
    const uint64_t fired_before = fired_count(core);
    const int64_t target = time_add(core_now(core), move->duration);
    for (int64_t now = move->in_one_step ? target : core_now(core);;) {
        atomic_store(&driver->manual.now, now);
        run_all_due(core);
        if (now == target) {
            break;
        }
        const int64_t next = core_is_running(core) ? next_deadline_until(core, target) : target;
        now = time_max(now, time_min(next, target));
    }
    const uint64_t fired = core_check(core) == 0 ? fired_count(core) - fired_before : 0;
    pass->count = fired < SIZE_MAX ? (size_t)fired : SIZE_MAX;
}

int driver_move_clock(struct driver *driver, int64_t duration, bool in_one_step) {
    if (driver->core->has_executor && frame_is_within(driver->core)) {
        return atomic_load_explicit(&driver->polling, memory_order_relaxed) ? -EBUSY : -EDEADLK;
    }
    return poll_run(driver, (struct pass){.budget = WORK_UNLIMITED}, move_run,
                    &(struct move){duration, in_one_step});
}

/* A manual driver cannot ask the host for another poll, so maintenance goes on for as long as the
 * budget lasts. */
static void manual_poll_end(struct driver *driver, int64_t budget) {
    struct core *core = driver->core;
    do {
        const int64_t share = time_min(budget, PASS_BUDGET);
        budget -= time_max(share - maintenance_run(core, core_instant(core), share), 1);
    } while (budget > 0 && maintenance_is_under_way(&core->maintenance));
    poll_finish(driver);
}

static int64_t manual_next_deadline(struct driver *driver) {
    int64_t first = TIME_NEVER;
    return next_deadline_from_queues(driver->core, &driver->polling, &first)
               ? first
               : timers_first_deadline(driver->core);
}

static void manual_attach(struct driver *driver, const tick_config *config) {
    (void)config;
    driver->core->driver = (struct driver_hooks){.now = manual_now,
                                                 .now_context = driver,
                                                 .wall_now = manual_wall_now,
                                                 .context = driver,
                                                 .is_manual = true};
    /* No deadline is before TIME_MIN, so the core never calls `wake`, which this driver lacks. */
    atomic_init(&driver->core->wake_at, TIME_MIN);
}

const struct driver_kind manual_driver = {
    .attach = manual_attach,
    .next_deadline = manual_next_deadline,
    .poll_end = manual_poll_end,
};
