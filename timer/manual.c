/* TICK_DRIVER_MANUAL: a clock that moves only when told to. */
#include "timer/frame.h"
#include "timer/service.h"

/* While the pool is busy, look this often for timers that its callbacks may be waiting for. */
#define LOOK_AGAIN TIME_MS

static int64_t manual_clock(void *context) {
    return atomic_load(&((const tick_service *)context)->manual_now);
}

static int64_t first_deadline(tick_service *service, int64_t until) {
    struct queue *queue = &service->queue;
    mutex_lock(&queue->lock);
    queue_drain_locked(queue);
    const int64_t first = queue_first_locked(queue, until);
    mutex_unlock(&queue->lock);
    return first;
}

/* Runs callbacks until nothing is due and the pool is idle. With no pool they are taken one by one,
 * so that a timer armed by one takes its place among the rest. */
static void run_all_due(tick_service *service) {
    struct queue *queue = &service->queue;
    const int64_t now = service_now(service);
    const bool pooled = service->has_executor;
    for (bool idle = !pooled; service_check(service) == 0;) {
        mutex_lock(&queue->lock);
        queue_gather_locked(queue, now);
        const bool any = service_is_running(service) &&
                         dispatch_take_locked(service, now, pooled ? DISPATCH_MOST : 1);
        mutex_unlock(&queue->lock);
        if (!any && idle) {
            return;
        }
        dispatch_hand_out(service, DISPATCH_MOST);
        const bool waits = !any || dispatch_is_behind(&service->dispatcher);
        idle = !pooled || (waits && executor_await(&service->executor, time_limit(LOOK_AGAIN)));
    }
}

struct move {
    tick_service *service;
    int64_t duration;
    bool in_one_step;
    uint64_t fired;
};

static void move_run(void *context) {
    struct move *move = context;
    tick_service *service = move->service;
    const uint64_t fired_before = locals_sum(&service->locals, COUNT_FIRED);
    const int64_t target = time_add(service_now(service), move->duration);
    for (int64_t now = move->in_one_step ? target : service_now(service);;) {
        atomic_store(&service->manual_now, now);
        run_all_due(service);
        if (now == target) {
            break;
        }
        const int64_t next = service_is_running(service) ? first_deadline(service, target) : target;
        now = next > now ? time_min(next, target) : now;
    }
    move->fired = locals_sum(&service->locals, COUNT_FIRED) - fired_before;
}

/* Nobody is waiting for the time that upkeep takes, so all of it is done. */
static void manual_drive_end(tick_service *service) {
    const int64_t now = service_now(service);
    mutex_lock(&service->queue.lock);
    do {
        upkeep_step_locked(service, now);
    } while (service->upkeep.phase != UPKEEP_IDLE);
    mutex_unlock(&service->queue.lock);
    drive_finish(service);
}

static void move_end(void *context) {
    manual_drive_end(((const struct move *)context)->service);
}

static int move_clock(tick_service *service, int64_t duration, bool in_one_step) {
    int error = duration < 0 ? -EINVAL : service_check(service);
    if (error != 0) {
        return error;
    }
    if (service->driver != &manual_driver) {
        return -ENOTSUP;
    }
    if (service->has_executor && frame_is_within(service)) {
        return atomic_load(&service->driving) ? -EBUSY : -EDEADLK;
    }
    struct move move = {service, duration, in_one_step, 0};
    error = drive(service, move_run, move_end, &move);
    return error != 0 ? error : count_result(move.fired);
}

PUBLIC int tick_advance(tick_service *service, tick_ns duration) {
    return move_clock(service, duration, false);
}

PUBLIC int tick_jump(tick_service *service, tick_ns duration) {
    return move_clock(service, duration, true);
}

static int64_t first_deadline_in_slots(const tick_service *service) {
    int64_t first = TIME_NEVER;
    for (uint32_t index = 0; index < table_size(&service->table); index++) {
        const tick_timer timer = {slot_id(table_slot(&service->table, index), index)};
        int64_t deadline = TIME_NEVER;
        tick_is_pending(service, timer, &deadline);
        first = time_min(first, deadline);
    }
    return first;
}

/* The queue knows nothing of timers that are handed out or running, so it answers only at rest. */
static int64_t manual_next_deadline(tick_service *service) {
    struct queue *queue = &service->queue;
    mutex_lock(&queue->lock);
    const bool at_rest = !atomic_load(&service->driving) &&
                         !dispatch_is_behind(&service->dispatcher) &&
                         executor_is_idle(&service->executor);
    int64_t first = TIME_NEVER;
    if (at_rest) {
        queue_drain_locked(queue);
        first = queue_first_locked(queue, TIME_NEVER);
    }
    mutex_unlock(&queue->lock);
    return at_rest ? first : first_deadline_in_slots(service);
}

static int manual_open(tick_service *service) {
    service->clock = manual_clock;
    service->clock_context = service;
    atomic_init(&service->wake_at, TIME_DAWN); /* So `wake` is never called. */
    return 0;
}

static void nothing_to_do(tick_service *service) {
    (void)service;
}

const struct driver manual_driver = {
    .open = manual_open,
    .tidy = upkeep_assist,
    .next_deadline = manual_next_deadline,
    .poll_begin = nothing_to_do,
    .poll_end = manual_drive_end,
    .close = nothing_to_do,
};
