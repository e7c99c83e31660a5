/* Draining: a walk through the slots that waits at each timer that counts. A callback may arm one
 * behind the walk, so it stamps that chunk (change_tell_drains), and the walk is repeated over the
 * stamped chunks until there are no new ones. Timers pay nothing while nobody drains. */
#include "timer/core/handover.h"
#include "timer/ops/timers.h"
#include "timer/thread/frame.h"

#define NAP_LEAST (50 * TIME_US)
#define NAP_MOST (2 * TIME_MS)

struct drain {
    struct core *core;
    int64_t until, began;
    int64_t limit; /* Monotonic. */
};

/* Whether the locked timer has a pending firing that counts. */
static bool firing_counts(const struct drain *drain, const struct locked_slot *locked) {
    if (!slot_is(locked, SLOT_PENDING)) {
        return false;
    }
    const struct core *core = drain->core;
    const struct options *options =
        slot_is(locked, SLOT_OPTIONS) ? table_options(&core->table, locked->index) : NULL;
    int64_t due = options != NULL ? options_due(options, core->seed) : locked->slot->deadline;
    if (slot_queue(locked) == QUEUE_WALL) {
        const int64_t now = core_now(core);
        due = wall_estimate(due, now, core_wall_now(core));
    }
    const bool repeats = options != NULL && options->repeats;
    const int64_t until = repeats ? time_min(drain->until, drain->began) : drain->until;
    return slot_is(locked, SLOT_POSTED) || (due != TIME_NEVER && due <= until);
}

/* Whether the drain must still wait for the timer: for a firing, then for the run that is under
 * way, then for the release if it has ended. The run's end clears the mark that the drain gives it.
 */
static bool timer_holds_up(const struct drain *drain, uint64_t id, bool *marked) {
    struct locked_slot locked;
    if (!slot_lock(&locked, table_slot(&drain->core->table, id_index(id)), id, LOCK_TO_KEEP)) {
        return false;
    }
    const bool counts = firing_counts(drain, &locked);
    if (!counts && !*marked && slot_is(&locked, SLOT_RUNNING)) {
        slot_mark(&locked, SLOT_AWAITED);
    }
    *marked = !counts;
    slot_unlock(&locked);
    return counts || slot_is(&locked, SLOT_ENDED | SLOT_AWAITED);
}

static int timer_await(const struct drain *drain, uint64_t id) {
    bool marked = false;
    for (int64_t nap = NAP_LEAST; timer_holds_up(drain, id, &marked);
         nap = time_min(2 * nap, NAP_MOST)) {
        const uint32_t state = atomic_load(&drain->core->state);
        if (state & CORE_STOPPED) {
            return -ECANCELED;
        }
        if (clock_monotonic(NULL) >= drain->limit) {
            return -ETIMEDOUT;
        }
        park_wait(&drain->core->state, state, time_min(time_limit(nap), drain->limit));
    }
    return 0;
}

/* Waits at each timer in the chunks that have been stamped with `since` or later. */
static int drain_walk(const struct drain *drain, uint64_t since) {
    const struct table *table = &drain->core->table;
    int error = 0;
    for (uint32_t index = table_next(table, 0); index != NO_INDEX && error == 0;
         index = table_next(table, index + 1)) {
        if (atomic_load(&table->chunks[index >> CHUNK_BITS]->stamp) >= since) {
            error = timer_await(drain, table_id(table, index));
        } else {
            index |= CHUNK_SLOTS - 1;
        }
    }
    return error;
}

static void drains_count(const struct drain *drain, int32_t change) {
    struct core *core = drain->core;
    struct drains *drains = &core->drains;
    mutex_lock(&drains->lock);
    const int64_t others_until = drains->count > 0 ? atomic_load(&drains->until) : TIME_MIN;
    atomic_store(&drains->until, time_max(others_until, drain->until));
    atomic_store(&drains->began, time_max(atomic_load(&drains->began), drain->began));
    drains->count += (uint32_t)change;
    if (drains->count > 0) {
        atomic_fetch_or(&core->state, CORE_DRAINING);
    } else {
        atomic_fetch_and(&core->state, ~(uint32_t)CORE_DRAINING);
    }
    mutex_unlock(&drains->lock);
}

int timers_drain(struct core *core, int64_t until, int64_t timeout) {
    if (frame_is_within(core)) {
        return -EDEADLK;
    }
    const struct drain drain = {core, until, core_now(core), time_limit(timeout)};
    drains_count(&drain, 1);
    int error = 0;
    for (uint64_t since = 0; error == 0;) {
        const uint64_t stamps = atomic_load(&core->drains.stamps);
        error = drain_walk(&drain, since);
        if (error != 0 || atomic_load(&core->drains.stamps) == stamps) {
            break;
        }
        error = clock_monotonic(NULL) < drain.limit ? 0 : -ETIMEDOUT;
        since = stamps + 1;
    }
    drains_count(&drain, -1);
    handover(core, HANDOVER_SERVICE_AWAITED, 0);
    return core_is_running(core) ? error : -ECANCELED;
}
