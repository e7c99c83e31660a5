/* What the drivers with no thread have in common: a caller lends its own, one at a time. */
#include "timer/service.h"

struct visit {
    tick_service *service;
    void (*end)(void *context);
    void *context;
    void (*body)(void *context);
};

static void visit_body(void *context) {
    const struct visit *visit = context;
    visit->body(visit->context);
}

static void visit_end(void *context) {
    const struct visit *visit = context;
    if (service_check(visit->service) == 0) { /* A callback may have forked. */
        visit->end(visit->context);
        atomic_fetch_sub(&visit->service->visitors, 1);
    }
}

int drive(tick_service *service, void (*body)(void *context), void (*end)(void *context),
          void *context) {
    if (atomic_exchange(&service->driving, true)) {
        return -EBUSY;
    }
    struct visit visit = {service, end, context, body};
    atomic_fetch_add(&service->visitors, 1);
    thread_guard(visit_body, visit_end, &visit);
    const int error = service_check(service);
    visit_end(&visit);
    return error;
}

void drive_finish(tick_service *service) {
    atomic_store(&service->driving, false);
}

int64_t drive_next_wake(tick_service *service) {
    /* Ends first: then the sums are equal only if there was a moment with no timer. */
    const uint64_t ended = locals_sum(&service->locals, COUNT_ENDED);
    if (locals_sum(&service->locals, COUNT_SCHEDULED) == ended) {
        return TIME_NEVER;
    }
    const int64_t wake_at = atomic_load(&service->wake_at);
    return wake_at != TIME_DAWN ? wake_at : service_now(service);
}

struct poll {
    tick_service *service;
    size_t limit;
    size_t count;
};

/* The inboxes are drained once, so what is armed from then on waits for the next poll. */
static void poll_run(void *context) {
    struct poll *poll = context;
    tick_service *service = poll->service;
    struct queue *queue = &service->queue;
    service->driver->poll_begin(service);
    const int64_t now = service_now(service);
    mutex_lock(&queue->lock);
    queue_gather_locked(queue, now);
    mutex_unlock(&queue->lock);
    for (bool more = true; more && poll->count < poll->limit && service_is_running(service);) {
        mutex_lock(&queue->lock);
        more = dispatch_take_locked(service, now, poll->limit - poll->count);
        mutex_unlock(&queue->lock);
        poll->count += dispatch_hand_out(service, poll->limit - poll->count);
        more = more && !dispatch_is_behind(&service->dispatcher);
    }
}

static void poll_end(void *context) {
    tick_service *service = ((const struct poll *)context)->service;
    service->driver->poll_end(service);
}

PUBLIC int tick_poll(tick_service *service, size_t limit) {
    int error = service_check(service);
    if (error != 0) {
        return error;
    }
    if (service->driver->has_thread) {
        return -ENOTSUP;
    }
    struct poll poll = {service, limit != 0 ? limit : SIZE_MAX, 0};
    error = drive(service, poll_run, poll_end, &poll);
    return error != 0 ? error : count_result(poll.count);
}

PUBLIC tick_ns tick_next_deadline(tick_service *service) {
    if (service == NULL || !service_is_running(service)) {
        return TICK_NEVER;
    }
    return service->driver->next_deadline(service);
}
