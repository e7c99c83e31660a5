/* A pass gathers the inboxes, and then hands out one batch after another. It holds the queues' lock
 * throughout, except while it hands a batch out. */
#include "timer/dispatch/dispatch.h"

#include "timer/core/maintenance.h"
#include "timer/dispatch/batch.h"
#include "timer/dispatch/fire.h"
#include "timer/group/sweep.h"

/* One take from a queue may touch this many entries, and then the other queues are served. */
enum { TAKE_BUDGET = 2 * BATCH_ENTRIES };

static const struct entry no_bound = {.deadline = TIME_NEVER};

struct instant dispatch_instant(const struct core *core) {
    struct instant at = core_instant(core);
    if (at.on[BASE_WALL] != TIME_MIN && !core->driver.is_manual) {
        at.on[BASE_WALL] = clock_wall_reached(at.on[BASE_WALL]);
    }
    return at;
}

/* ---- Handing out ----
 *
 * Entries that were taken stay in the queue's `due` array until they are handed out. So they are
 * not lost if a direct callback ends the thread. */

static void due_set_next(struct core *core, const struct queue *queue, uint32_t next) {
    atomic_store_explicit(&core->dispatcher.progress[queue->id].next, next, memory_order_relaxed);
}

/* Returns where the entry's callback will run. Polling workers run even a direct callback as a job,
 * because direct timers could otherwise use up the limit of every poll. */
static enum route due_route(const struct core *core, const struct entry *entry) {
    const enum route route = core->has_executor ? entry_route(entry) : ROUTE_DIRECT;
    return route == ROUTE_DIRECT && core->driver.has_polling_workers ? ROUTE_POOL : route;
}

/* Returns how many of the first `most` entries can be handed out together. */
static uint32_t due_span(const struct core *core, const struct entry *entries, uint32_t most) {
    const enum route route = due_route(core, entries);
    if (route == ROUTE_LANE || (route == ROUTE_POOL && executor_workers(&core->executor) == 0)) {
        return 1;
    }
    uint32_t count = 1;
    while (count < most && entry_route(&entries[count]) == entry_route(entries)) {
        count++;
    }
    return count;
}

/* Submits the queue's next `count` due entries as one batch. Returns false if there is no
 * memory. */
static bool due_submit(struct core *core, const struct queue *queue, uint32_t count) {
    const uint32_t first = due_next(core, queue);
    const struct entry *entries = &queue->due[first];
    uint64_t lane = 0;
    if (entry_route(entries) == ROUTE_LANE) {
        const struct options *options = table_options(&core->table, entry_index(entries));
        /* The load is relaxed, because the entry was published after the lane was stored. */
        lane = atomic_load_explicit(&options->lane, memory_order_relaxed);
    }
    if (!arena_reserve(&core->dispatcher.arena, &core->pages, batch_size(count))) {
        return false;
    }
    due_set_next(core, queue, first + count);
    batch_submit(core, &core->dispatcher.arena, entries, count, lane);
    return true;
}

/* Returns when the entry's timer is likely to be due again, or TIME_NEVER if the timer has no
 * period. */
static int64_t entry_next_period(const struct core *core, const struct entry *entry) {
    const uint32_t index = entry_index(entry);
    const int64_t period = slot_has(table_slot(&core->table, index), SLOT_OPTIONS)
                               ? options_period(table_options(&core->table, index))
                               : 0;
    return period != 0 ? time_add(entry->deadline, period) : TIME_NEVER;
}

static void due_hand_out(struct core *core, const struct queue *queue, struct pass *pass) {
    struct items *progress = &core->dispatcher.progress[queue->id];
    if (!pass->found_work && due_has_leftovers(core, queue) && queue->base == BASE_SERVICE) {
        pass->repeats_at = entry_next_period(core, &queue->due[due_next(core, queue)]);
    }
    while (pass->count < pass->limit && due_has_leftovers(core, queue) && core_is_firing(core)) {
        const uint32_t first = due_next(core, queue);
        const size_t room = pass->limit - pass->count;
        const uint32_t left = queue->due_count - first;
        const uint32_t count =
            due_span(core, &queue->due[first], room < left ? (uint32_t)room : left);
        if (due_route(core, &queue->due[first]) == ROUTE_DIRECT) {
            atomic_store_explicit(&progress->count, first + count, memory_order_relaxed);
            pass->count += fire_turn(core, queue->due, progress, 0);
        } else if (due_submit(core, queue, count)) {
            pass->count += count;
        } else {
            core->dispatcher.stalled |= 1U << queue->id;
            return;
        }
    }
}

/* ---- Choosing a queue ---- */

/* Returns the queue `id` if it has due entries that can be handed out, and otherwise null. Stale
 * jobs cannot be taken back from a host's executor. So while that executor has too many jobs, due
 * timers stay in the queue, where a compaction can reach them. */
static struct queue *ready_locked(struct core *core, enum queue_id id) {
    struct queue *queue = queues_get(&core->queues, id);
    if (queue == NULL || !(due_has_leftovers(core, queue) || queue_has_due_locked(queue))) {
        return NULL;
    }
    if (id != QUEUE_DIRECT && executor_jobs_at_host(&core->executor, queue_priority(id)) >
                                  maintenance_entry_limit(core)) {
        core->dispatcher.stalled |= 1U << id;
    }
    return core->dispatcher.stalled & 1U << id ? NULL : queue;
}

/* Returns the queue to take from next, or null. The urgent queue comes first. The other queues are
 * served in rotation, unless `only_urgent` is set because sweeping is overdue. *bound is set to the
 * last entry that may be taken, which keeps ordinary and direct timers in their common order,
 * except during a long burst of ordinary timers. */
static struct queue *choose_locked(struct core *core, bool only_urgent, struct entry *bound) {
    struct dispatcher *dispatcher = &core->dispatcher;
    struct queue *ready[QUEUE_COUNT];
    for (uint32_t id = 0; id < QUEUE_COUNT; id++) {
        ready[id] = ready_locked(core, id);
    }
    dispatcher->burst = ready[QUEUE_ORDINARY] != NULL ? dispatcher->burst : 0;
    struct queue *queue = ready[QUEUE_URGENT];
    *bound = no_bound;
    if (queue != NULL || only_urgent) {
        return queue;
    }
    for (uint32_t turns = 0; queue == NULL && turns < QUEUE_COUNT; turns++) {
        dispatcher->last = (dispatcher->last + 1) % QUEUE_COUNT;
        queue = ready[dispatcher->last];
    }
    if (queue != NULL && ready[QUEUE_ORDINARY] != NULL && ready[QUEUE_DIRECT] != NULL &&
        (queue == ready[QUEUE_ORDINARY] || queue == ready[QUEUE_DIRECT]) &&
        dispatcher->burst <= PASS_BUDGET && !due_has_leftovers(core, queue)) {
        const struct entry ordinary = queue_bound_locked(ready[QUEUE_ORDINARY]);
        const struct entry direct = queue_bound_locked(ready[QUEUE_DIRECT]);
        const bool direct_is_first = entry_before(&direct, &ordinary);
        queue = ready[direct_is_first ? QUEUE_DIRECT : QUEUE_ORDINARY];
        *bound = direct_is_first ? ordinary : direct;
    }
    return queue;
}

/* ---- A pass ---- */

/* A gathering gets only half of the budget, so that the pass can hand something out too. */
static bool pass_gather_locked(struct core *core, struct pass *pass, uint32_t which,
                               struct instant at) {
    const int64_t budget =
        pass->budget < WORK_UNLIMITED / 2 ? (pass->budget + 1) / 2 : pass->budget;
    queues_grant_locked(&core->queues, budget);
    const bool gathered = queues_gather_locked(&core->queues, which, at);
    FOR_EACH_QUEUE(queue, &core->queues) {
        /* If the clock has been set back since the pass read it, timers that were armed after the
         * step must not count as due. */
        if (base_can_step(queue->base)) {
            queue->now = time_min(queue->now, core_read(core, queue->base));
        }
    }
    pass->budget -= budget - queues_budget_locked(&core->queues);
    return gathered;
}

/* Takes the next due entries. Returns the queue that has them in its `due` array, or null if no
 * queue is ready. */
static const struct queue *pass_take_locked(struct core *core, struct pass *pass,
                                            bool only_urgent) {
    const size_t room = pass->limit - pass->count;
    struct entry bound;
    queues_grant_locked(&core->queues, TAKE_BUDGET);
    struct queue *queue = choose_locked(core, only_urgent, &bound);
    if (queue != NULL && !due_has_leftovers(core, queue)) {
        queue_take_locked(queue, bound, room < BATCH_ENTRIES ? (uint32_t)room : BATCH_ENTRIES);
        due_set_next(core, queue, 0);
    }
    const int64_t work = TAKE_BUDGET - queues_budget_locked(&core->queues);
    pass->budget -= work;
    core->dispatcher.burst += queue != NULL && queue->id == QUEUE_ORDINARY ? work : 0;
    return queue;
}

static bool pass_may_go_on(const struct core *core, const struct pass *pass) {
    return pass->count < pass->limit && pass->budget > 0 && core_is_firing(core);
}

static bool pass_owes_sweep(const struct core *core) {
    return sweep_is_overdue(core) && !(core->dispatcher.stalled & STALLED_SWEEPS);
}

/* Returns whether the pass has work left that urgent timers would have to wait behind. */
static bool pass_has_other_work_locked(struct core *core) {
    bool more = pass_owes_sweep(core);
    FOR_EACH_QUEUE(queue, &core->queues) {
        more = more || (queue->id != QUEUE_URGENT && ready_locked(core, queue->id) != NULL);
    }
    return more;
}

/* Returns whether a slice that is not overdue may be handed out. Such a slice waits for the
 * ordinary timers that were due when the last slice was handed out. */
static bool sweep_has_turn_locked(struct core *core) {
    const struct queue *queue = ready_locked(core, QUEUE_ORDINARY);
    if (queue == NULL) {
        return true;
    }
    const int64_t first = due_has_leftovers(core, queue)
                              ? queue->due[due_next(core, queue)].deadline
                              : queue_bound_locked(queue).deadline;
    return first > core->dispatcher.swept_at;
}

/* Hands out one slice of sweeping: submits it as a job, or runs it here if there is no executor. */
static void pass_sweep(struct core *core, struct pass *pass) {
    struct arena *arena = &core->dispatcher.arena;
    if (core->has_executor && !arena_reserve(arena, &core->pages, batch_size(0))) {
        core->dispatcher.stalled |= STALLED_SWEEPS;
        return;
    }
    pass->budget -= SWEEP_SLICE;
    core->dispatcher.swept_at = pass->at.now;
    sweep_count_handed_out(core);
    if (core->has_executor) {
        batch_submit_sweep(core, arena);
    } else {
        sweep_slice(core);
    }
}

void dispatch_run(struct core *core, struct pass *pass) {
    struct queues *queues = &core->queues;
    core->dispatcher.stalled = 0;
    queues_lock(queues, 0);
    bool gathered = pass_gather_locked(core, pass, ALL_QUEUES, pass->at);
    /* At least one batch follows the gathering, however much of the budget the gathering used. */
    pass->budget = time_max(pass->budget, 1);
    while (gathered && pass_may_go_on(core, pass)) {
        const bool owes_sweep = pass_owes_sweep(core);
        const struct queue *queue = pass_take_locked(core, pass, owes_sweep);
        if (queue == NULL && !owes_sweep) {
            break;
        }
        queues_unlock(queues);
        if (queue != NULL) {
            due_hand_out(core, queue, pass);
        } else {
            pass_sweep(core, pass);
        }
        pass->found_work = true;
        /* A callback or a release may have forked, and in the child the lock may be held for
         * ever. */
        if (!core_is_firing(core)) {
            return;
        }
        /* Urgent timers that come due between two batches of other work go first. */
        const struct queue *urgent = queues_get(queues, QUEUE_URGENT);
        const bool looks_again = urgent != NULL && urgent != queue && pass_may_go_on(core, pass);
        const struct instant at = looks_again ? dispatch_instant(core) : pass->at;
        queues_lock(queues, 0);
        if (looks_again && pass_has_other_work_locked(core)) {
            gathered = pass_gather_locked(core, pass, 1U << QUEUE_URGENT, at);
        }
    }
    const bool sweeps = sweep_is_wanted(core) && sweep_has_turn_locked(core);
    queues_unlock(queues);
    if (sweeps) {
        pass->found_work = true;
        pass_sweep(core, pass);
    }
}
