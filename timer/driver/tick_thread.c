/* Implements TICK_DRIVER_DEFAULT and TICK_DRIVER_TIMERFD, which both have a tick thread. */
#include "timer/core/maintenance.h"
#include "timer/driver/driver.h"
#include "timer/driver/wake_at.h"

static void tick_thread_wake(void *context, int64_t deadline) {
    struct driver *driver = context;
    (void)deadline;
    if (atomic_exchange(&driver->core->wake_at, TIME_MIN) != TIME_MIN) {
        sleeper_wake(driver->tick_thread.sleeper);
    }
}

/* Stores `next` in `wake_at`, and then gathers the entries of the threads that armed before they
 * could see that store. Returns when the next pass is needed, which those entries may make
 * sooner. */
static int64_t publish_locked(struct core *core, int64_t next, struct instant at) {
    atomic_store(&core->wake_at, next);
    const bool gathered = queues_gather_locked(&core->queues, 0, at);
    const int64_t sooner = gathered ? next_pass_locked(core, at, PRECISION_AS_QUEUED) : at.now;
    if (sooner < next) {
        atomic_compare_exchange_strong_explicit(&core->wake_at, &next, sooner, memory_order_relaxed,
                                                memory_order_relaxed);
        return sooner;
    }
    return next;
}

/* Spends the rest of the pass's budget on maintenance, and returns when the next pass is needed.
 *
 * A stale entry at the head of a queue is dropped only if the thread woke by itself. Otherwise a
 * caller that arms and cancels over and over would never find an earlier entry to reuse, and would
 * have to wake the thread every time.
 *
 * A repeating timer has no entry while its callback runs. The tick thread plans a pass for that
 * timer's next period, so that the worker need not wake the tick thread when the callback
 * returns. */
static int64_t tick_thread_pass_end(struct core *core, const struct pass *pass,
                                    bool woke_by_itself) {
    struct queues *queues = &core->queues;
    const struct instant at = pass->at;
    queues_lock(queues, maintenance_run(core, at, pass->budget));
    int64_t next =
        next_pass_locked(core, at, woke_by_itself ? PRECISION_PRUNED : PRECISION_AS_QUEUED);
    if (pass->repeats_at > at.now) {
        next = time_min(next, pass->repeats_at);
    }
    if (next > at.now) {
        next = publish_locked(core, next, at);
    }
    queues_unlock(queues);
    return next;
}

static void tick_thread_sleep(struct driver *driver, int64_t until) {
    struct tick_thread *own = &driver->tick_thread;
    executor_expect(&driver->core->executor, false);
    sleeper_sleep(own->sleeper, until);
    atomic_fetch_add_explicit(&own->wakeups, 1, memory_order_relaxed);
}

/* Timers that come due faster than the tick thread can go to sleep would each get a pass and a job
 * of their own. So once the thread has caught up with a stream of such timers, it pauses and lets
 * the next ones collect. `wake_at` says meanwhile that the thread is at work, so nobody wakes it.
 * Returns true if the thread paused. */
static bool tick_thread_coalesce(struct driver *driver, const struct pass *pass, int64_t next) {
    struct core *core = driver->core;
    if (pass->count < COALESCING_TIMERS || pass->budget <= 0 || driver->tick_thread.spin != 0) {
        return false;
    }
    const int64_t now = core_now(core);
    if (next > now) {
        return false;
    }
    atomic_store_explicit(&core->wake_at, TIME_MIN, memory_order_relaxed);
    tick_thread_sleep(driver, time_add(now, COALESCING_US * TIME_US));
    return true;
}

/* Sleeps until config.spin before the deadline, and spins from there. Returns early if the thread
 * is woken. */
static void tick_thread_wait(struct driver *driver, int64_t deadline) {
    struct core *core = driver->core;
    const int64_t spin = driver->tick_thread.spin;
    const int64_t sleep_until = deadline == TIME_NEVER ? deadline : time_add(deadline, -spin);
    if (sleep_until > core_now(core)) {
        tick_thread_sleep(driver, sleep_until);
    }
    for (int64_t now = 0; spin > 0 && core_is_firing(core) &&
                          atomic_load_explicit(&core->wake_at, memory_order_relaxed) != TIME_MIN &&
                          (now = core_now(core)) >= sleep_until && now < deadline;) {
        executor_expect(&core->executor, true);
        park_yield(); /* The worker that is to run the callback may be on this processor. */
    }
}

/* After a stop the tick thread parks until the driver is closed, instead of returning. In the child
 * of a callback's fork it is the only thread, and its return would run the host's exit handlers. */
static void tick_thread_main(void *context) {
    struct driver *driver = context;
    struct core *core = driver->core;
    core_thread_started(core, TICK_ROLE_TICK, 0);
    sleeper_prepare_thread();
    bool woke_by_itself = false;
    while (core_is_firing(core)) {
        struct pass pass = {dispatch_instant(core), .limit = SIZE_MAX, .budget = PASS_BUDGET};
        dispatch_run(core, &pass);
        /* A callback or a release may have forked. In the child any lock may be held for ever, and
         * the sleeper's timerfd is shared with the parent, so the child must touch neither. */
        if (!core_is_firing(core)) {
            break;
        }
        const int64_t next = tick_thread_pass_end(core, &pass, woke_by_itself);
        if (queues_get(&core->queues, QUEUE_URGENT) != NULL &&
            executor_lacks_urgent_thread(&core->executor)) {
            workers_start_urgent(&core->executor.workers);
        }
        if (!tick_thread_coalesce(driver, &pass, next) && next > pass.at.now) {
            tick_thread_wait(driver, next);
        }
        woke_by_itself =
            atomic_exchange_explicit(&core->wake_at, TIME_MIN, memory_order_relaxed) != TIME_MIN;
    }
    executor_expect(&core->executor, false);
    while (!atomic_load_explicit(&driver->tick_thread.closing, memory_order_relaxed)) {
        park_wait(&driver->tick_thread.closing, false, TIME_NEVER);
    }
}

static int64_t tick_thread_next_deadline(struct driver *driver) {
    return wake_at_read(driver->core, &driver->core->queues.lock.mutex);
}

static void tick_thread_attach(struct driver *driver, const tick_config *config) {
    struct core *core = driver->core;
    core->driver = driver_hooks_for(driver, config->clock);
    core->driver.wake = tick_thread_wake;
    core->driver.patience = 2 * TIME_MS;
    atomic_init(&core->wake_at, TIME_MIN);
}

static int tick_thread_open(struct driver *driver, const tick_config *config) {
    struct tick_thread *own = &driver->tick_thread;
    own->spin = config->spin;
    own->thread = (struct thread){.name = "tick-timer",
                                  .stack_size = config->stack_size,
                                  .body = tick_thread_main,
                                  .context = driver};
    const int error = sleeper_create(&driver->core->memory, (enum clock_kind)config->clock,
                                     config->driver == TICK_DRIVER_TIMERFD, &own->sleeper);
    return error != 0 ? error : thread_start(&own->thread);
}

static void tick_thread_close(struct driver *driver) {
    struct tick_thread *own = &driver->tick_thread;
    if (own->sleeper != NULL) {
        atomic_store_explicit(&own->closing, true, memory_order_relaxed);
        park_wake_one(&own->closing);
        atomic_store_explicit(&driver->core->wake_at, TIME_MIN, memory_order_relaxed);
        sleeper_wake(own->sleeper);
        thread_join(&own->thread);
        sleeper_destroy(&driver->core->memory, own->sleeper);
    }
}

const struct driver_kind thread_driver = {
    .has_tick_thread = true,
    .attach = tick_thread_attach,
    .open = tick_thread_open,
    .close = tick_thread_close,
    .next_deadline = tick_thread_next_deadline,
};
