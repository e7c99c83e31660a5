/* The tick thread: TICK_DRIVER_DEFAULT and TICK_DRIVER_TIMERFD. */
#include "timer/service.h"

enum { PRUNE_MOST = 256 };

static void ticker_rouse(tick_service *service) {
    if (atomic_exchange(&service->wake_at, TIME_DAWN) != TIME_DAWN) {
        sleeper_wake(service->ticker.sleeper);
    }
}

static void ticker_wake(tick_service *service, int64_t deadline) {
    (void)deadline;
    ticker_rouse(service);
}

static int64_t next_locked(tick_service *service, int64_t now) {
    const int64_t due = dispatch_is_behind(&service->dispatcher)
                            ? time_add(now, DISPATCH_RETRY)
                            : queue_next_locked(&service->queue, now);
    return time_min(due, upkeep_next_locked(&service->upkeep));
}

/* Says when the thread will be back, then takes in what was posted by those who had not heard. */
static int64_t publish_locked(tick_service *service, int64_t next, int64_t now) {
    atomic_store(&service->wake_at, next);
    queue_drain_locked(&service->queue);
    const int64_t sooner = next_locked(service, now);
    if (sooner < next) {
        atomic_compare_exchange_strong(&service->wake_at, &next, sooner);
        return sooner;
    }
    return next;
}

/* Hands out one batch and does one slice of other work. Returns when to come back.
 *
 * A dead hint at the head is pruned only if the thread woke by itself. Otherwise a caller who arms
 * and cancels in turn would find no earlier hint, and have to wake the thread, every time. */
static int64_t ticker_pass(tick_service *service, int64_t now, bool woke_by_itself) {
    struct queue *queue = &service->queue;
    mutex_lock(&queue->lock);
    queue_gather_locked(queue, now);
    dispatch_take_locked(service, now, DISPATCH_MOST);
    mutex_unlock(&queue->lock);

    dispatch_hand_out(service, DISPATCH_MOST);
    if (!service_is_running(service)) {
        return now;
    }

    mutex_lock(&queue->lock);
    if (service->dispatcher.count < DISPATCH_MOST) {
        queue_prepare_locked(queue, now);
        queue_prune_locked(queue, woke_by_itself ? PRUNE_MOST : 0);
    }
    upkeep_step_locked(service, now);
    int64_t next = next_locked(service, now);
    if (next > now) {
        next = publish_locked(service, next, now);
    }
    mutex_unlock(&queue->lock);
    return next;
}

/* Sleeps until `spin` before the deadline and spins from there, unless roused. */
static void ticker_wait(tick_service *service, int64_t deadline) {
    const int64_t spin = service->config.spin;
    const int64_t sleep_until = deadline == TIME_NEVER ? deadline : time_add(deadline, -spin);
    if (sleep_until > service_now(service)) {
        executor_expect(&service->executor, false);
        sleeper_sleep(service->ticker.sleeper, sleep_until);
        atomic_fetch_add_explicit(&service->ticker.wakeups, 1, memory_order_relaxed);
    }
    for (int64_t now = 0; spin > 0 && service_is_running(service) &&
                          atomic_load(&service->wake_at) != TIME_DAWN &&
                          (now = service_now(service)) >= sleep_until && now < deadline;) {
        executor_expect(&service->executor, true);
        park_yield(); /* The worker that is to run the callback may be on this processor. */
    }
}

/* After a stop the thread stays, so that a late waker's signal finds no other under its number. */
static void ticker_main(void *context) {
    tick_service *service = context;
    service_greet_thread(service, TICK_ROLE_TICK, 0);
    sleeper_attach(service->ticker.sleeper);
    bool woke_by_itself = false;
    while (service_is_running(service)) {
        const int64_t now = service_now(service);
        const int64_t next = ticker_pass(service, now, woke_by_itself);
        if (next > now) {
            ticker_wait(service, next);
        }
        woke_by_itself = atomic_exchange(&service->wake_at, TIME_DAWN) != TIME_DAWN;
    }
    executor_expect(&service->executor, false);
    while (!atomic_load(&service->ticker.closing)) {
        park_wait(&service->ticker.closing, false, TIME_NEVER);
    }
}

/* The lock hides the moment in publish_locked when `wake_at` is later than a posted hint. */
static int64_t ticker_next_deadline(tick_service *service) {
    mutex_lock(&service->queue.lock);
    const int64_t next = drive_next_wake(service);
    mutex_unlock(&service->queue.lock);
    return next;
}

static int ticker_open(tick_service *service) {
    struct ticker *ticker = &service->ticker;
    const tick_config *config = &service->config;
    atomic_init(&service->wake_at, TIME_DAWN);
    ticker->thread = (struct thread){.name = "tick-timer",
                                     .stack_size = config->stack_size,
                                     .body = ticker_main,
                                     .context = service};
    const int error = sleeper_create(&service->memory, (enum clock_kind)config->clock,
                                     config->driver == TICK_DRIVER_TIMERFD, &ticker->sleeper);
    return error != 0 ? error : thread_start(&ticker->thread);
}

static void ticker_close(tick_service *service) {
    struct ticker *ticker = &service->ticker;
    if (ticker->sleeper != NULL) {
        atomic_store(&ticker->closing, true);
        park_wake_one(&ticker->closing);
        atomic_store(&service->wake_at, TIME_DAWN);
        sleeper_wake(ticker->sleeper);
        thread_join(&ticker->thread);
        sleeper_destroy(&service->memory, ticker->sleeper);
    }
}

const struct driver ticker_driver = {
    .has_thread = true,
    .open = ticker_open,
    .wake = ticker_wake,
    .tidy = ticker_rouse,
    .next_deadline = ticker_next_deadline,
    .close = ticker_close,
};
