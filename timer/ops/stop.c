/* Stopping: ending every timer, and waiting for those that run. */
#include "timer/group/release.h"
#include "timer/ops/timers.h"
#include "timer/thread/frame.h"

/* Returns the index below which some have not been freed. */
static uint32_t timers_end_all(struct core *core) {
    const struct table *table = &core->table;
    uint32_t remaining_below = 0;
    for (uint32_t index = table_next(table, 0); index != NO_INDEX && core_check(core) == 0;
         index = table_next(table, index + 1)) {
        const uint64_t id = table_id(table, index);
        if (slot_state(table_slot(table, index), id) == 0) {
            continue;
        }
        struct change change = change_begin(core);
        if (change_lock(&change, id, LOCK_TO_DROP)) {
            change_end_doomed(&change);
            if (change_is(&change, SLOT_RUNNING) || change_has_children(&change)) {
                remaining_below = index + 1;
            }
            change_retire(&change);
        }
        change_leave(&change);
    }
    return remaining_below;
}

int timers_stop(struct core *core, int64_t timeout) {
    const struct table *table = &core->table;
    handover(core, HANDOVER_SERVICE_DRIVEN, 0);
    const bool was_running = !(atomic_fetch_or(&core->state, CORE_STOPPED) & CORE_STOPPED);
    executor_refuse(&core->executor);
    if (frame_is_within(core)) {
        if (was_running) { /* Otherwise this may be a release inside the first stop. */
            timers_end_all(core);
        }
        return -EDEADLK;
    }
    const uint32_t remaining_below = timers_end_all(core);
    if (core_check(core) != 0) {
        return -EOWNERDEAD;
    }
    const int64_t limit = time_limit(timeout);
    for (uint32_t index = table_next(table, 0); index < remaining_below;
         index = table_next(table, index + 1)) {
        if (!slot_await_free(table_slot(table, index), table_id(table, index), limit)) {
            return -ETIMEDOUT;
        }
    }
    const bool on_hosts_pool = core->has_executor && executor_workers(&core->executor) == 0;
    if (on_hosts_pool && !executor_await(&core->executor, limit)) {
        return -ETIMEDOUT;
    }
    handover(core, HANDOVER_SERVICE_AWAITED, 0);
    return 0;
}
