/* A drain walks through the slots, and waits at each timer that counts (see drains.h). A callback
 * may arm a timer that the walk has passed, which stamps that timer's chunk of the table. So the
 * walk is repeated over the stamped chunks until no chunk has a new stamp. */
#include "timer/core/drains.h"
#include "timer/core/handover.h"
#include "timer/core/waiters.h"
#include "timer/ops/timers.h"
#include "timer/thread/frame.h"

#define NAP_LEAST (50 * TIME_US)
#define NAP_MOST (2 * TIME_MS)

struct drainer {
    struct core *core;
    struct drain drain;
    int64_t limit; /* The drain times out at this instant of the monotonic clock. */
};

/* Returns whether the locked timer has a pending firing that the drain waits for. */
static bool firing_counts(const struct drainer *drainer, const struct locked_slot *locked) {
    if (!slot_is(locked, SLOT_PENDING)) {
        return false;
    }
    const struct core *core = drainer->core;
    const struct options *options =
        slot_is(locked, SLOT_OPTIONS) ? table_options(&core->table, locked->index) : NULL;
    const int64_t due = options != NULL ? options_due(options, core->seed) : locked->slot->deadline;
    return slot_is(locked, SLOT_POSTED) ||
           drain_counts(drainer->drain, core_estimate(core, slot_queue(locked), due),
                        options != NULL && options->repeats);
}

/* Returns whether the drain must still wait for the timer. The drain waits first for a firing that
 * counts, then for the run that is in progress, and then for the release if the timer has ended.
 * The waiter `run` notices the end of that run, even if a later run has begun by the next call. */
static bool timer_holds_up(const struct drainer *drainer, uint64_t id, struct waiter *run) {
    struct core *core = drainer->core;
    struct locked_slot locked;
    if (!slot_lock(&locked, table_slot(&core->table, id_index(id)), id, LOCK_TO_KEEP)) {
        return false;
    }
    const bool is_exempt = drains_exempt(core, locked.index, MARK_RUN);
    const bool counts =
        !drains_exempt(core, locked.index, MARK_PENDING) && firing_counts(drainer, &locked);
    if (counts) {
        waiters_remove(core, run);
        atomic_store_explicit(&run->state, WAITER_NEW, memory_order_relaxed);
    } else if (!is_exempt &&
               atomic_load_explicit(&run->state, memory_order_relaxed) == WAITER_NEW &&
               slot_is(&locked, SLOT_RUNNING)) {
        waiters_add(core, run, &locked);
    }
    const bool holds_up =
        counts || (!is_exempt && (slot_is(&locked, SLOT_ENDED) || waiter_is_listed(run)));
    slot_unlock(&locked);
    return holds_up;
}

/* Waits until the timer no longer holds the drain up. A pending timer may be reset to a time that
 * does not count, which wakes nobody, so this function polls. */
static int timer_await(const struct drainer *drainer, uint64_t id) {
    struct waiter run = {.goal = GOAL_RETURNED};
    int error = 0;
    for (int64_t nap = NAP_LEAST; error == 0 && timer_holds_up(drainer, id, &run);
         nap = time_min(2 * nap, NAP_MOST)) {
        if (core_is(drainer->core, CORE_STOPPED)) {
            error = -ECANCELED;
        } else if (clock_monotonic(NULL) >= drainer->limit) {
            error = -ETIMEDOUT;
        } else {
            park_wait(&run.state, atomic_load_explicit(&run.state, memory_order_relaxed),
                      time_min(time_limit(nap), drainer->limit));
        }
    }
    waiters_remove(drainer->core, &run);
    return error;
}

/* Waits at each timer in the chunks whose stamps are `since` or later. */
static int drain_walk(const struct drainer *drainer, uint64_t since) {
    const struct table *table = &drainer->core->table;
    int error = 0;
    for (uint32_t index = table_next(table, 0); index != NO_INDEX && error == 0;
         index = table_next(table, index + 1)) {
        if (atomic_load_explicit(&table->chunks[index >> CHUNK_BITS]->stamp, memory_order_relaxed) <
            since) {
            index |= CHUNK_SLOTS - 1;
        } else if (slot_has(table_slot(table, index), SLOT_LIVE)) {
            error = timer_await(drainer, table_id(table, index));
        }
    }
    return error;
}

int timers_drain(struct core *core, int64_t until, int64_t timeout) {
    if (frame_is_within(core)) {
        return -EDEADLK;
    }
    const struct drainer drainer = {core, {until, core_now(core)}, time_limit(timeout)};
    drains_enter(core, drainer.drain);
    int error = 0;
    for (uint64_t since = 0; error == 0;) {
        const uint64_t stamps = atomic_load(&core->drains.stamps);
        error = drain_walk(&drainer, since);
        /* The load is relaxed, because the walk has acquired the slot of each callback that counts,
         * after that callback returned. */
        if (error != 0 ||
            atomic_load_explicit(&core->drains.stamps, memory_order_relaxed) == stamps) {
            break;
        }
        error = clock_monotonic(NULL) < drainer.limit ? 0 : -ETIMEDOUT;
        since = stamps + 1;
    }
    drains_leave(core);
    handover(core, HANDOVER_SERVICE_AWAITED, 0);
    return core_is_running(core) ? error : -ECANCELED;
}
