/* Implements TICK_DRIVER_ALARM, where the host provides the alarm, and TICK_DRIVER_POLL, where the
 * alarm is a descriptor. The alarm is set for the core's `wake_at`, except while jobs wait for
 * polling workers. */
#include "executor/pollers.h"
#include "timer/core/maintenance.h"
#include "timer/driver/poll.h"
#include "timer/driver/wake_at.h"

static void alarm_wake(void *context, int64_t deadline) {
    struct driver *driver = context;
    struct alarm *alarm = &driver->alarm;
    mutex_lock(&alarm->lock);
    if (deadline < atomic_load_explicit(&driver->core->wake_at, memory_order_relaxed)) {
        atomic_store_explicit(&driver->core->wake_at, deadline, memory_order_relaxed);
        if (!alarm->has_jobs) {
            alarm->set(alarm->context, deadline);
        }
    }
    mutex_unlock(&alarm->lock);
}

/* Threads that arm timers leave the alarm alone during a poll, and the poll sets the alarm when it
 * ends. Until then the descriptor is not readable, since another thread's poll would only be
 * refused. */
static void alarm_poll_begin(struct driver *driver) {
    struct alarm *alarm = &driver->alarm;
    mutex_lock(&alarm->lock);
    atomic_store_explicit(&driver->core->wake_at, TIME_MIN, memory_order_relaxed);
    alarm->is_spent = true;
    alarm->has_jobs = false;
    if (alarm->has_descriptor) {
        descriptor_set(&alarm->descriptor, TIME_NEVER);
    }
    mutex_unlock(&alarm->lock);
}

/* Returns the time to set the alarm for. The time is exact unless there are FEW_TIMERS or more,
 * when finding the first deadline could mean sorting a bucket. */
static int64_t alarm_setting(struct core *core, struct instant at, int64_t budget) {
    struct queues *queues = &core->queues;
    const bool few = timers_pending(core) < FEW_TIMERS;
    queues_lock(queues, few ? budget : time_min(budget, PASS_BUDGET));
    /* A gathering that the pass left incomplete is left for the next poll, which comes at once. */
    const bool gathered = queues->gathering == 0 && queues_gather_locked(queues, ALL_QUEUES, at);
    const enum precision precision = few ? PRECISION_EXACT : PRECISION_PRUNED;
    const int64_t next = next_pass_locked(core, at, gathered ? precision : PRECISION_AS_QUEUED);
    queues_unlock(queues);
    return next != TIME_MIN ? next : at.now;
}

/* Does the poll's maintenance, and sets the alarm. Once `wake_at` is TIME_NEVER, any thread whose
 * new entry the gathering may miss calls alarm_wake, and waits there for the alarm's lock. */
static void alarm_poll_end(struct driver *driver, int64_t budget) {
    struct core *core = driver->core;
    struct alarm *alarm = &driver->alarm;
    const struct instant at = dispatch_instant(core);
    const int64_t share = time_min(budget / 2, PASS_BUDGET);
    budget -= share - maintenance_run(core, at, share);
    mutex_lock(&alarm->lock);
    atomic_store(&core->wake_at, TIME_NEVER);
    const int64_t next = core_is_running(core) ? alarm_setting(core, at, budget) : TIME_NEVER;
    atomic_store_explicit(&core->wake_at, next, memory_order_relaxed);
    /* The poll is marked as over before the alarm is set, since the alarm may go off at once. */
    poll_finish(driver);
    if (!core->driver.has_polling_workers) {
        alarm->set(alarm->context, next);
    }
    mutex_unlock(&alarm->lock);
}

void alarm_follow_jobs(struct driver *driver, bool has_gone_off) {
    struct core *core = driver->core;
    struct alarm *alarm = &driver->alarm;
    mutex_lock(&alarm->lock);
    const int64_t wake_at = atomic_load_explicit(&core->wake_at, memory_order_relaxed);
    const bool has_jobs = pollers_have_work(&core->executor.pool);
    alarm->is_spent = alarm->is_spent || has_gone_off;
    if (wake_at != TIME_MIN && (alarm->is_spent || has_jobs != alarm->has_jobs)) {
        alarm->is_spent = false;
        alarm->has_jobs = has_jobs;
        alarm->set(alarm->context, has_jobs ? core_now(core) : wake_at);
    }
    mutex_unlock(&alarm->lock);
}

static int64_t alarm_next_deadline(struct driver *driver) {
    struct core *core = driver->core;
    return core->driver.has_polling_workers && pollers_have_work(&core->executor.pool)
               ? core_now(core)
               : wake_at_read(core, &driver->alarm.lock);
}

/* Sets the descriptor. If the deadline has passed, waits for the descriptor to become readable, so
 * that a host that checks it straight after arming a due timer finds it readable. */
static void descriptor_alarm_set(void *context, int64_t deadline) {
    const struct driver *driver = context;
    if (descriptor_set(&driver->alarm.descriptor, deadline) && deadline <= core_now(driver->core)) {
        descriptor_wait(&driver->alarm.descriptor);
    }
}

/* The long patience means that the host's loop is not disturbed just because a bucket should be
 * opened a few milliseconds sooner. */
static void alarm_attach(struct driver *driver, const tick_config *config) {
    struct core *core = driver->core;
    core->driver = driver_hooks_for(driver, config->clock);
    core->driver.wake = alarm_wake;
    core->driver.patience = 16 * TIME_MS;
    atomic_init(&core->wake_at, TIME_NEVER);
    core->driver.has_polling_workers = config->workers == TICK_POLLING_WORKERS;
    driver->alarm = (struct alarm){.set = descriptor_alarm_set, .context = driver};
    if (config->driver == TICK_DRIVER_ALARM) {
        core->driver.only_armers_wake = true;
        core->driver.now = config->alarm.now;
        core->driver.now_context = config->alarm.context;
        driver->alarm = (struct alarm){.set = config->alarm.set, .context = config->alarm.context};
    }
}

static int alarm_open(struct driver *driver, const tick_config *config) {
    if (config->driver == TICK_DRIVER_ALARM) {
        return 0;
    }
    const int error = descriptor_open(&driver->alarm.descriptor, (enum clock_kind)config->clock);
    driver->alarm.has_descriptor = error == 0;
    return error;
}

static void alarm_close(struct driver *driver) {
    if (driver->alarm.has_descriptor) {
        descriptor_close(&driver->alarm.descriptor);
    }
}

const struct driver_kind alarm_driver = {
    .attach = alarm_attach,
    .open = alarm_open,
    .close = alarm_close,
    .next_deadline = alarm_next_deadline,
    .poll_begin = alarm_poll_begin,
    .poll_end = alarm_poll_end,
};

int driver_descriptor(const struct driver *driver) {
    return driver->alarm.has_descriptor ? descriptor_number(&driver->alarm.descriptor) : -ENOTSUP;
}
