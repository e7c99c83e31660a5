/* A stop ends every timer, and waits for the callbacks and releases that are running. A finish is a
 * stop that leaves the posts pending, and halts the service only once they have run. */
#include "timer/group/release.h"
#include "timer/ops/timers.h"

/* Ends every doomed timer, and releases and frees those that it can. Returns an index that is above
 * every timer that it had to leave pending, running or with children. */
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
        if (change_lock(&change, id, LOCK_TO_KEEP)) {
            if (change_is_doomed(&change)) {
                change_end_doomed(&change);
            }
            if (change_is(&change, SLOT_PENDING | SLOT_RUNNING) || change_has_children(&change)) {
                remaining_below = index + 1;
            }
            change_complete(&change);
        }
        change_leave(&change);
    }
    return remaining_below;
}

/* Returns the timeout for a wait that must end at the monotonic instant `limit`. */
static int64_t timeout_until(int64_t limit) {
    return limit == TIME_NEVER ? limit : (int64_t)time_between(clock_monotonic(NULL), limit);
}

static int timers_await_all(struct core *core, uint32_t below, int64_t limit) {
    const struct table *table = &core->table;
    int error = core_check(core);
    for (uint32_t index = table_next(table, 0); index < below && error == 0;
         index = table_next(table, index + 1)) {
        if (slot_has(table_slot(table, index), SLOT_LIVE)) {
            error = timer_wait(core, table_id(table, index), timeout_until(limit));
        }
        error = error != 0 ? error : core_check(core);
    }
    return error;
}

/* Setting CORE_HALTED is relaxed. A stop has set the bit already, and a finish has no post left
 * that could race with the bit.
 */
static void core_halt(struct core *core) {
    atomic_fetch_or_explicit(&core->state, CORE_HALTED, memory_order_relaxed);
    if (core->has_executor) {
        executor_refuse(&core->executor);
    }
}

int timers_stop(struct core *core, int64_t timeout, bool runs_posts) {
    const uint32_t bits = runs_posts ? CORE_STOPPED : CORE_STOPPED | CORE_HALTED;
    handover(core, HANDOVER_SERVICE_DRIVEN, 0);
    const bool is_first = (atomic_fetch_or(&core->state, bits) & bits) != bits;
    if (!runs_posts) {
        core_halt(core);
    }
    if (frame_is_within(core)) {
        /* A stop that is not the first leaves the timers alone here, since it may come from a
         * release that the first stop is running. */
        if (is_first) {
            timers_end_all(core);
        }
        return -EDEADLK;
    }
    const uint32_t remaining_below = timers_end_all(core);
    const int64_t limit = time_limit(timeout);
    const int error = timers_await_all(core, remaining_below, limit);
    if (error != 0) {
        return error;
    }
    core_halt(core);
    const bool on_hosts_threads = core->has_executor && executor_workers(&core->executor) == 0;
    if (on_hosts_threads && !executor_await(&core->executor, limit)) {
        return -ETIMEDOUT;
    }
    handover(core, HANDOVER_SERVICE_AWAITED, 0);
    return 0;
}
