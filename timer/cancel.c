/* Ending timers, one or all, and waiting until they are gone. */
#include "platform/process.h"
#include "timer/change.h"
#include "timer/frame.h"

/* Drops the locked timer's pending firing on a caller's behalf. True if there was one. */
HOT bool prevent(struct change *change) {
    const bool prevented = change_disarm(change);
    local_count(change->local, COUNT_PREVENTED, prevented);
    return prevented;
}

/* A stop ends every timer at once, so whoever reaches one first afterwards ends it for the stop. */
HOT void end_for_stop(struct change *change) {
    if (!change_is(change, SLOT_ENDED)) {
        change_end(change, change_natural_end(change));
    }
}

/* Cancels the locked timer. True if that prevented a firing. */
HOT bool cancel(struct change *change) {
    bool prevented = false;
    if (!service_is_running(change->service)) {
        end_for_stop(change);
    } else if (LIKELY(!change_is(change, SLOT_ENDED))) {
        prevented = prevent(change);
        change_end(change, TICK_END_CANCELLED);
    }
    slot_supersede(&change->hold);
    return prevented;
}

PUBLIC bool tick_cancel(tick_service *service, tick_timer timer) {
    struct change change;
    if (UNLIKELY(service_check(service) != 0 ||
                 !change_lock(&change, service, timer.id, TO_DROP))) {
        return false;
    }
    const bool prevented = cancel(&change) && !change_is(&change, SLOT_RUNNING);
    change_retire(&change);
    return prevented;
}

PUBLIC bool tick_disarm(tick_service *service, tick_timer timer) {
    struct change change;
    if (service_check(service) != 0 || !change_lock(&change, service, timer.id, TO_DROP)) {
        return false;
    }
    bool prevented = false;
    if (!service_is_running(service)) {
        end_for_stop(&change);
    } else {
        prevented = prevent(&change);
        if (!change_is(&change, SLOT_REUSABLE | SLOT_RUNNING)) {
            change_end(&change, TICK_END_CANCELLED);
        }
    }
    slot_supersede(&change.hold);
    change_retire(&change);
    return prevented;
}

/* Blocks until the timer's slot is freed, or returns false at the monotonic instant `limit`.
 *
 *   waiter                      freer
 *   load `freeings`             free the slot, and find it awaited
 *   mark the slot awaited       change `freeings`
 *   park if that is unchanged   wake */
static bool await_freed(tick_service *service, uint64_t id, int64_t limit) {
    struct slot *slot = table_slot(&service->table, id_index(id));
    for (bool in_time = true;;) {
        const uint32_t freeings = atomic_load(&service->freeings);
        struct hold hold;
        if (!slot_lock(&hold, slot, id, TO_KEEP)) {
            return true;
        }
        slot_mark(&hold, SLOT_AWAITED);
        slot_unlock(&hold);
        if (!in_time) {
            return false;
        }
        in_time = park_wait(&service->freeings, freeings, limit);
    }
}

PUBLIC int tick_cancel_wait(tick_service *service, tick_timer timer, tick_ns timeout,
                            bool *prevented) {
    process_notice_exit();
    int error = service_check(service);
    if (error != 0) {
        return error;
    }
    struct change change;
    const bool found = change_lock(&change, service, timer.id, TO_DROP);
    const bool was_pending = found && cancel(&change);
    const bool running = found && change_is(&change, SLOT_RUNNING);
    if (prevented != NULL) {
        *prevented = was_pending;
    }
    if (running) {
        atomic_fetch_add(&service->visitors, 1);
        change_commit(&change);
        if (frame_is_running(service, timer.id)) {
            error = -EDEADLK;
        } else if (!await_freed(service, timer.id, time_limit(timeout))) {
            error = -ETIMEDOUT;
        }
        atomic_fetch_sub(&service->visitors, 1);
    } else if (found) {
        change_retire(&change);
    }
    return error;
}

/* Ends every timer, and returns the index below which some are still running. */
static uint32_t sweep(tick_service *service) {
    uint32_t running_below = 0;
    const uint32_t size = table_size(&service->table);
    for (uint32_t index = 0; index < size && service_check(service) == 0; index++) {
        const struct slot *slot = table_slot(&service->table, index);
        const uint64_t id = slot_id(slot, index);
        struct change change;
        if (slot_state(slot, id) != 0 && change_lock(&change, service, id, TO_DROP)) {
            end_for_stop(&change);
            running_below = change_is(&change, SLOT_RUNNING) ? index + 1 : running_below;
            change_retire(&change);
        }
    }
    return running_below;
}

PUBLIC int tick_service_stop(tick_service *service, tick_ns timeout) {
    process_notice_exit();
    const int error = service_check(service);
    if (error != 0) {
        return error;
    }
    const bool was_running = atomic_exchange(&service->state, SERVICE_STOPPED) == SERVICE_RUNNING;
    executor_refuse(&service->executor);
    if (frame_is_within(service)) {
        if (was_running) { /* Otherwise this may be a release inside the sweep. */
            sweep(service);
        }
        return -EDEADLK;
    }
    const uint32_t running_below = sweep(service);
    if (service_check(service) != 0) {
        return -EOWNERDEAD;
    }
    const int64_t limit = time_limit(timeout);
    for (uint32_t index = 0; index < running_below; index++) {
        if (!await_freed(service, slot_id(table_slot(&service->table, index), index), limit)) {
            return -ETIMEDOUT;
        }
    }
    const bool on_hosts_pool = service->config.executor.submit != NULL;
    return !on_hosts_pool || executor_await(&service->executor, limit) ? 0 : -ETIMEDOUT;
}
