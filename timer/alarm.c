/* TICK_DRIVER_ALARM, and TICK_DRIVER_POLL, which is the same with a descriptor for its alarm.
 * `wake_at` is the alarm's setting. */
#include "platform/descriptor.h"
#include "timer/service.h"

enum { FEW_TIMERS = SMALL_HEAP / 2, PRUNE_MOST = 256 };

static void alarm_wake(tick_service *service, int64_t deadline) {
    struct alarm *alarm = &service->alarm;
    mutex_lock(&alarm->lock);
    if (deadline < atomic_load(&service->wake_at)) {
        atomic_store(&service->wake_at, deadline);
        alarm->set(alarm->context, deadline);
    }
    mutex_unlock(&alarm->lock);
}

/* Armers leave the alarm alone during a poll, which sets it at the end. */
static void alarm_poll_begin(tick_service *service) {
    mutex_lock(&service->alarm.lock);
    atomic_store(&service->wake_at, TIME_DAWN);
    mutex_unlock(&service->alarm.lock);
}

/* Exact unless there are thousands of timers: then finding the first could mean sorting a bucket.
 */
static int64_t next_setting_locked(tick_service *service, int64_t now) {
    struct queue *queue = &service->queue;
    queue_drain_locked(queue);
    upkeep_step_locked(service, now);
    if (dispatch_is_behind(&service->dispatcher)) {
        return time_add(now, DISPATCH_RETRY);
    }
    if (service_pending(service) < FEW_TIMERS) {
        upkeep_flatten_locked(service);
        return queue_first_locked(queue, TIME_NEVER);
    }
    queue_prepare_locked(queue, now);
    queue_prune_locked(queue, PRUNE_MOST);
    const int64_t next = queue_next_locked(queue, now);
    return next != TIME_DAWN ? next : now;
}

/* From the store on, an armer whose hint the drain may miss queues up for the alarm's lock. */
static void alarm_poll_end(tick_service *service) {
    struct alarm *alarm = &service->alarm;
    const int64_t now = service_now(service);
    mutex_lock(&alarm->lock);
    atomic_store(&service->wake_at, TIME_NEVER);
    mutex_lock(&service->queue.lock);
    const int64_t next =
        service_is_running(service) ? next_setting_locked(service, now) : TIME_NEVER;
    mutex_unlock(&service->queue.lock);
    atomic_store(&service->wake_at, next);
    drive_finish(service); /* First, since the alarm may go off at once. */
    alarm->set(alarm->context, next);
    mutex_unlock(&alarm->lock);
}

static int64_t alarm_next_deadline(tick_service *service) {
    mutex_lock(&service->alarm.lock);
    const int64_t next = drive_next_wake(service);
    mutex_unlock(&service->alarm.lock);
    return next;
}

/* A caller that looks at the descriptor straight after making work finds it readable. */
static void descriptor_alarm_set(void *context, int64_t deadline) {
    const tick_service *service = context;
    if (descriptor_set(&service->alarm.descriptor, deadline) && deadline <= service_now(service)) {
        descriptor_wait(&service->alarm.descriptor);
    }
}

static int alarm_open(tick_service *service) {
    const tick_config *config = &service->config;
    struct alarm *alarm = &service->alarm;
    atomic_init(&service->wake_at, TIME_NEVER);
    if (config->driver == TICK_DRIVER_ALARM) {
        service->clock = config->alarm.now;
        service->clock_context = config->alarm.context;
        *alarm = (struct alarm){.set = config->alarm.set, .context = config->alarm.context};
        return 0;
    }
    struct descriptor descriptor;
    const int error = descriptor_open(&descriptor, (enum clock_kind)config->clock);
    if (error != 0) {
        return error;
    }
    *alarm =
        (struct alarm){.set = descriptor_alarm_set, .context = service, .descriptor = descriptor};
    return 0;
}

static void alarm_close(tick_service *service) {
    if (service->alarm.set == descriptor_alarm_set) {
        descriptor_close(&service->alarm.descriptor);
    }
}

const struct driver alarm_driver = {
    .open = alarm_open,
    .wake = alarm_wake,
    .tidy = upkeep_assist,
    .next_deadline = alarm_next_deadline,
    .poll_begin = alarm_poll_begin,
    .poll_end = alarm_poll_end,
    .close = alarm_close,
};

PUBLIC int tick_fd(const tick_service *service) {
    const int error = service_check(service);
    if (error != 0) {
        return error;
    }
    return service->config.driver == TICK_DRIVER_POLL
               ? descriptor_number(&service->alarm.descriptor)
               : -ENOTSUP;
}
