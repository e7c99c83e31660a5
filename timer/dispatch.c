/* Neighbouring hints that are bound for the pool travel as one job. */
#include "timer/dispatch.h"

#include <string.h>

#include "timer/fire.h"
#include "timer/service.h"

enum { TOLERATED_BACKLOG = 4096 };

struct batch {
    struct job job;
    struct hint hints[];
};

static size_t batch_size(uint32_t count) {
    const size_t size = sizeof(struct batch) + count * sizeof(struct hint);
    return (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static void batch_run(void *service, struct turn *turn) {
    fire_turn(service, ((const struct batch *)turn->job)->hints, turn);
}

static bool batch_is_void(void *owner, const struct job *job) {
    const struct table *table = &((const tick_service *)owner)->table;
    const struct hint *hints = ((const struct batch *)job)->hints;
    uint32_t item = 0;
    while (item < job->count &&
           slot_has_outlived(table_slot(table, hint_index(&hints[item])), &hints[item])) {
        item++;
    }
    return item == job->count;
}

static void batch_dispose(void *owner, struct job *job) {
    tick_service *service = owner;
    if (job == &service->dispatcher.spare->job) {
        atomic_store(&service->dispatcher.spare_is_out, false);
    } else {
        memory_free(&service->memory, job, batch_size(job->count));
    }
}

static void worker_greet(void *service, uint32_t index) {
    service_greet_thread(service, TICK_ROLE_WORKER, index);
}

int dispatch_open(tick_service *service) {
    const tick_config *config = &service->config;
    if (config->workers == TICK_NO_WORKERS && config->executor.submit == NULL) {
        return 0;
    }
    service->dispatcher.spare =
        memory_allocate(&service->memory, batch_size(DISPATCH_MOST), CACHE_LINE);
    if (service->dispatcher.spare == NULL) {
        return -ENOMEM;
    }
    service->has_executor = true;
    const struct executor_config pool = {
        .memory = &service->memory,
        .workers = config->workers > 0 ? (uint32_t)config->workers : 0,
        .stack_size = config->stack_size,
        .host_submit = config->executor.submit,
        .host = config->executor.context,
        .worker_started = worker_greet,
        .run = batch_run,
        .is_void = batch_is_void,
        .dispose = batch_dispose,
        .owner = service,
    };
    return executor_start(&service->executor, &pool);
}

void dispatch_close(tick_service *service) {
    if (service->has_executor) {
        executor_destroy(&service->executor);
        memory_free(&service->memory, service->dispatcher.spare, batch_size(DISPATCH_MOST));
    }
}

bool dispatch_take_locked(tick_service *service, int64_t now, size_t limit) {
    struct dispatcher *dispatcher = &service->dispatcher;
    if (dispatch_is_behind(dispatcher)) {
        service->queue.just_gathered = false;
    } else {
        const uint32_t most = limit < DISPATCH_MOST ? (uint32_t)limit : DISPATCH_MOST;
        dispatcher->count = queue_take_locked(&service->queue, now, dispatcher->due, most);
        atomic_store_explicit(&dispatcher->progress.next, 0, memory_order_relaxed);
    }
    return dispatcher->count > 0;
}

static enum route route_of(const tick_service *service, const struct hint *hint) {
    return service->has_executor ? hint_route(hint) : ROUTE_DIRECT;
}

/* Timers that come due behind a blocked callback, and are then cancelled, must not pile up there.
 * The backlog can double between looks, so sifting costs each hint a constant. */
static void backlog_watch(tick_service *service, uint32_t submitted) {
    struct dispatcher *dispatcher = &service->dispatcher;
    dispatcher->submitted += submitted;
    if (dispatcher->submitted > TOLERATED_BACKLOG + dispatcher->backlog) {
        if (executor_backlog(&service->executor) >
            TOLERATED_BACKLOG + 2 * service_pending(service)) {
            executor_sift(&service->executor);
        }
        dispatcher->submitted = 0;
        dispatcher->backlog = executor_backlog(&service->executor);
    }
}

/* Submits `count` hints from `first` on. False if there is no memory. */
static bool submit(tick_service *service, uint32_t first, uint32_t count) {
    struct dispatcher *dispatcher = &service->dispatcher;
    const struct hint *hints = &dispatcher->due[first];
    uint64_t lane = 0;
    if (hint_route(hints) == ROUTE_LANE) {
        const struct options *options = table_options(&service->table, hint_index(hints));
        /* Relaxed: the hint was published after the lane. */
        lane = atomic_load_explicit(&options->lane, memory_order_relaxed);
    }
    struct batch *batch = memory_allocate(&service->memory, batch_size(count), CACHE_LINE);
    if (batch == NULL) {
        if (atomic_exchange(&dispatcher->spare_is_out, true)) {
            return false;
        }
        batch = dispatcher->spare;
    }
    batch->job = (struct job){.lane = lane, .count = count};
    memcpy(batch->hints, hints, count * sizeof *hints);
    atomic_store_explicit(&dispatcher->progress.next, first + count, memory_order_relaxed);
    backlog_watch(service, count);
    executor_submit(&service->executor, &batch->job);
    return true;
}

/* How many hints from `first` on can travel together, up to `most`. */
static uint32_t span_of(const tick_service *service, uint32_t first, size_t most) {
    const struct dispatcher *dispatcher = &service->dispatcher;
    const enum route route = route_of(service, &dispatcher->due[first]);
    if (route == ROUTE_LANE || (route == ROUTE_POOL && !executor_shares_jobs(&service->executor))) {
        return 1;
    }
    uint32_t count = 1;
    while (count < most && first + count < dispatcher->count &&
           route_of(service, &dispatcher->due[first + count]) == route) {
        count++;
    }
    return count;
}

uint32_t dispatch_hand_out(tick_service *service, size_t limit) {
    struct dispatcher *dispatcher = &service->dispatcher;
    uint32_t handed = 0;
    while (handed < limit && dispatch_is_behind(dispatcher) && service_is_running(service)) {
        const uint32_t first =
            atomic_load_explicit(&dispatcher->progress.next, memory_order_relaxed);
        const uint32_t count = span_of(service, first, limit - handed);
        if (route_of(service, &dispatcher->due[first]) == ROUTE_DIRECT) {
            dispatcher->progress.count = first + count;
            handed += fire_turn(service, dispatcher->due, &(struct turn){&dispatcher->progress, 0});
        } else if (submit(service, first, count)) {
            handed += count;
        } else {
            break;
        }
    }
    return handed;
}
