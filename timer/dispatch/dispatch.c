/* A pass gathers, and then hands out one batch after another, with the lock given up for each. */
#include "timer/dispatch/dispatch.h"

#include "timer/core/maintenance.h"
#include "timer/dispatch/batch.h"
#include "timer/dispatch/fire.h"
#include "timer/group/sweep.h"

enum { TAKE_BUDGET = 2 * BATCH_ENTRIES }; /* Then the other queues get their turn. */

static const struct entry no_bound = {.deadline = TIME_NEVER};

struct instant dispatch_instant(const struct core *core) {
    struct instant at = core_instant(core);
    if (at.on[BASE_WALL] != TIME_MIN && !core->driver.is_manual) {
        at.on[BASE_WALL] = clock_wall_reached(at.on[BASE_WALL]);
    }
    return at;
}

/* ---- Handing out ---- What was taken stays in the queue's `due`, since a callback may end the
 * thread. */

static void due_set_next(struct core *core, const struct queue *queue, uint32_t next) {
    atomic_store_explicit(&core->dispatcher.progress[queue->id].next, next, memory_order_relaxed);
}

/* Polling workers run every callback as a turn, or direct timers could use up each poll's limit. */
static enum route due_route(const struct core *core, const struct entry *entry) {
    const enum route route = core->has_executor ? entry_route(entry) : ROUTE_DIRECT;
    return route == ROUTE_DIRECT && core->driver.has_polling_workers ? ROUTE_POOL : route;
}

/* How many of `most` entries can travel together. */
static uint32_t due_span(const struct core *core, const struct entry *entries, uint32_t most) {
    const enum route route = due_route(core, entries);
    if (route == ROUTE_LANE || (route == ROUTE_POOL && executor_workers(&core->executor) == 0)) {
        return 1;
    }
    uint32_t count = 1;
    while (count < most && due_route(core, &entries[count]) == route) {
        count++;
    }
    return count;
}

/* Submits the queue's next `count` due entries. False if there is no memory. */
static bool due_submit(struct core *core, const struct queue *queue, uint32_t count) {
    const uint32_t first = due_next(core, queue);
    const struct entry *entries = &queue->due[first];
    uint64_t lane = 0;
    if (entry_route(entries) == ROUTE_LANE) {
        const struct options *options = table_options(&core->table, entry_index(entries));
        /* Relaxed: the entry was published after the lane. */
        lane = atomic_load_explicit(&options->lane, memory_order_relaxed);
    }
    if (!arena_reserve(&core->dispatcher.arena, &core->queues.pages, batch_size(count))) {
        return false;
    }
    due_set_next(core, queue, first + count);
    batch_submit(core, &core->dispatcher.arena, entries, count, lane);
    return true;
}

/* When the entry's timer will be due again if it repeats, or else never. */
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

/* The queue, if it has work and can get on with it. Stale jobs cannot be taken back from the host,
 * so while it has too many its timers stay here, where compaction reaches them. */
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

/* Urgent timers come first, and the other queues take turns unless sweeping is overdue. Ordinary
 * and direct timers keep their common order, through *bound, except during a burst of ordinary
 * ones. */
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

/* Gathering gets half the budget, so that something can be handed out too. */
static bool pass_gather(struct core *core, struct pass *pass, uint32_t which, struct instant at) {
    const int64_t budget =
        pass->budget < WORK_UNLIMITED / 2 ? (pass->budget + 1) / 2 : pass->budget;
    queues_lock(&core->queues, budget);
    const bool gathered = queues_gather_locked(&core->queues, which, at);
    FOR_EACH_QUEUE(queue, &core->queues) {
        /* What was armed after a step back must not count as found due. */
        if (base_can_step(queue->base)) {
            queue->now = time_min(queue->now, core_read(core, queue->base));
        }
    }
    pass->budget -= budget - queues_unlock(&core->queues);
    return gathered;
}

/* Returns the queue that has the next batch in its `due`, or null. */
static const struct queue *pass_take(struct core *core, struct pass *pass, bool only_urgent) {
    const size_t room = pass->limit - pass->count;
    struct entry bound;
    queues_lock(&core->queues, TAKE_BUDGET);
    struct queue *queue = choose_locked(core, only_urgent, &bound);
    if (queue != NULL && !due_has_leftovers(core, queue)) {
        queue_take_locked(queue, bound, room < BATCH_ENTRIES ? (uint32_t)room : BATCH_ENTRIES);
        due_set_next(core, queue, 0);
    }
    const int64_t work = TAKE_BUDGET - queues_unlock(&core->queues);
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

/* Between two batches of others, looks for urgent timers that have come due. */
static bool pass_refresh_urgent(struct core *core, struct pass *pass) {
    if (queues_get(&core->queues, QUEUE_URGENT) == NULL || !pass_may_go_on(core, pass)) {
        return true;
    }
    queues_lock(&core->queues, 0);
    bool more = pass_owes_sweep(core);
    FOR_EACH_QUEUE(queue, &core->queues) {
        more = more || (queue->id != QUEUE_URGENT && ready_locked(core, queue->id) != NULL);
    }
    queues_unlock(&core->queues);
    return !more || pass_gather(core, pass, 1U << QUEUE_URGENT, dispatch_instant(core));
}

/* A slice that is not overdue waits for the timers that were due when the last one went out. */
static bool sweep_has_turn(struct core *core) {
    queues_lock(&core->queues, 0);
    const struct queue *queue = ready_locked(core, QUEUE_ORDINARY);
    int64_t first = TIME_NEVER;
    if (queue != NULL) {
        first = due_has_leftovers(core, queue) ? queue->due[due_next(core, queue)].deadline
                                               : queue_bound_locked(queue).deadline;
    }
    queues_unlock(&core->queues);
    return first == TIME_NEVER || first > core->dispatcher.swept_at;
}

/* Hands out one slice of sweeping, as it would a batch. */
static void pass_sweep(struct core *core, struct pass *pass) {
    struct arena *arena = &core->dispatcher.arena;
    if (core->has_executor && !arena_reserve(arena, &core->queues.pages, batch_size(0))) {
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
    core->dispatcher.stalled = 0;
    bool gathered = pass_gather(core, pass, ALL_QUEUES, pass->at);
    /* However much the gathering took, one batch follows it. */
    pass->budget = time_max(pass->budget, 1);
    while (gathered && pass_may_go_on(core, pass)) {
        const bool owes_sweep = pass_owes_sweep(core);
        const struct queue *queue = pass_take(core, pass, owes_sweep);
        if (queue != NULL) {
            due_hand_out(core, queue, pass);
        } else if (owes_sweep) {
            pass_sweep(core, pass);
        } else {
            break;
        }
        pass->found_work = true;
        gathered = (queue != NULL && queue->id == QUEUE_URGENT) || pass_refresh_urgent(core, pass);
    }
    if (sweep_is_wanted(core) && sweep_has_turn(core)) {
        pass->found_work = true;
        pass_sweep(core, pass);
    }
}
