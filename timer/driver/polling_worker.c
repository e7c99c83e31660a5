/* Implements tick_poll under TICK_POLLING_WORKERS. The calling thread, a poller, makes a pass
 * unless another thread is making one. It then takes jobs from the run queue as a worker would. */
#include "executor/pollers.h"
#include "timer/dispatch/batch.h"
#include "timer/driver/poll.h"
#include "timer/thread/frame.h"

/* While a poller works through a backlog, it makes a pass this often for timers that have come
 * due. */
#define PASS_INTERVAL (100 * TIME_US)

struct poller {
    struct driver *driver;
    /* This struct holds the call's limit, what is left of its budget, and how many callbacks it has
     * run. */
    struct pass allowance;
    struct job *job; /* The job that the poller is running, or null. */
    int64_t passed_at;
    uint32_t turns_since_pass;
};

/* The poll's limit does not apply to the pass. Every due timer goes to the run queue, so that lanes
 * take turns there. */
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

/* Runs one job, or returns false if no job was ready. The alarm is set before the callback starts,
 * so that other pollers come for the jobs that are left. */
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

/* A call takes no more turns than there were jobs after its first pass, so it ends under any
 * load. */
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

/* Ends a poll, and also runs if a callback has ended the thread. After a stop no poller will come
 * for the jobs that this poll has submitted, so they are disposed of here. */
static void poller_leave(void *context) {
    const struct poller *poller = context;
    struct core *core = poller->driver->core;
    if (core_check(core) != 0) {
        return;
    }
    if (poller->job != NULL) {
        pollers_finish(&core->executor.pool, poller->job, false);
    }
    /* This call takes the run queue's lock, as a stop does after it has set the state. So either
     * the stop finds this thread's jobs, or the next line finds the stop. */
    alarm_follow_jobs(poller->driver, false);
    if (!core_is_running(core)) {
        executor_refuse(&core->executor);
    }
    atomic_fetch_sub(&core->active_calls, 1);
}

int driver_poll_as_worker(struct driver *driver, size_t limit) {
    if (frame_is_within(driver->core)) {
        /* An event loop that is nested in a callback may have used the alarm up. */
        alarm_follow_jobs(driver, true);
        return -EBUSY;
    }
    struct poller poller = {driver, poll_pass_for(limit), NULL, 0, 0};
    atomic_fetch_add_explicit(&driver->core->active_calls, 1, memory_order_relaxed);
    thread_guard(poller_work, poller_leave, &poller);
    const int error = core_check(driver->core);
    poller_leave(&poller);
    return error != 0 ? error : (int)poller.allowance.count;
}
