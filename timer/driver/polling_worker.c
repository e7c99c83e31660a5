/* tick_poll under TICK_POLLING_WORKERS. The caller makes a pass, unless another thread is making
 * one, and then takes turns from the run queue as a worker would. */
#include "executor/pollers.h"
#include "timer/dispatch/batch.h"
#include "timer/driver/poll.h"
#include "timer/thread/frame.h"

/* While it works through a backlog, a poller hands out what has come due this often. */
#define PASS_INTERVAL (100 * TIME_US)

struct poller {
    struct driver *driver;
    struct pass allowance; /* The call's limit, what is left of its budget, and its callbacks. */
    struct job *job;       /* The one that is running, or null. */
    int64_t passed_at;
    uint32_t turns_since_pass;
};

/* The limit does not apply here. All that is due goes to the run queue, where lanes take turns. */
static void poller_pass(struct poller *poller) {
    poll_once(poller->driver, (struct pass){.limit = SIZE_MAX, .budget = poller->allowance.budget});
    poller->passed_at = core_now(poller->driver->core);
    poller->turns_since_pass = 0;
}

static bool poller_owes_pass(const struct poller *poller) {
    const struct core *core = poller->driver->core;
    const int64_t now = core_now(core);
    return atomic_load_explicit(&core->wake_at, memory_order_relaxed) <= now &&
           (now >= time_add(poller->passed_at, PASS_INTERVAL) ||
            poller->turns_since_pass >= BATCH_ENTRIES);
}

static bool poller_may_go_on(const struct poller *poller) {
    return poller->allowance.count < poller->allowance.limit && poller->allowance.budget > 0 &&
           core_is_running(poller->driver->core);
}

/* The alarm is set before the callback starts, so that other pollers come for what is left. Returns
 * false if no job was ready. */
static bool poller_take_turn(struct poller *poller) {
    struct core *core = poller->driver->core;
    struct pool *pool = &core->executor.pool;
    struct job *job = poller->job = pollers_take(pool);
    if (job == NULL) {
        return false;
    }
    alarm_follow_jobs(poller->driver, false);
    const bool is_sweep = batch_is_sweep(job);
    const bool ran = pool->config.run(core, job);
    poller->allowance.count += ran && !is_sweep;
    poller->allowance.budget -= is_sweep ? SWEEP_SLICE : 1;
    poller->turns_since_pass++;
    poller->job = NULL;
    if (core_check(core) == 0) { /* The callback may have forked. */
        pollers_finish(pool, job, !ran);
    }
    return true;
}

/* A call takes no more turns than there were jobs at its start, so it ends under any load. */
static void poller_work(void *context) {
    struct poller *poller = context;
    poller_pass(poller);
    size_t turns =
        poller_may_go_on(poller) ? pollers_backlog(&poller->driver->core->executor.pool) : 0;
    while (turns-- > 0 && poller_may_go_on(poller) && poller_take_turn(poller)) {
        if (turns > 0 && poller_may_go_on(poller) && poller_owes_pass(poller)) {
            poller_pass(poller);
            poller->allowance.budget -= PASS_BUDGET;
        }
    }
}

/* This runs even if a callback has ended the thread. After a stop nobody will come for the jobs
 * that this call has submitted, so it disposes of them. */
static void poller_leave(void *context) {
    const struct poller *poller = context;
    struct core *core = poller->driver->core;
    if (core_check(core) != 0) {
        return;
    }
    if (poller->job != NULL) {
        pollers_finish(&core->executor.pool, poller->job, false);
    }
    if (!core_is_running(core)) {
        executor_refuse(&core->executor);
    }
    alarm_follow_jobs(poller->driver, false);
    atomic_fetch_sub(&core->active_calls, 1);
}

int driver_poll_as_worker(struct driver *driver, size_t limit) {
    if (frame_is_within(driver->core)) {
        alarm_follow_jobs(driver, true); /* A nested event loop may have used the alarm up. */
        return -EBUSY;
    }
    struct poller poller = {driver, poll_pass_for(limit), NULL, 0, 0};
    atomic_fetch_add_explicit(&driver->core->active_calls, 1, memory_order_relaxed);
    thread_guard(poller_work, poller_leave, &poller);
    const int error = core_check(driver->core);
    poller_leave(&poller);
    return error != 0 ? error : (int)poller.allowance.count;
}
