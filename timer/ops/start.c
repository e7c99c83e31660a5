/* Starts timers. A start that races with a stop either fails or has its timer ended by the stop:
 *
 *   starting thread             stopping thread
 *   lock the slot, as live      store the core's state
 *   load the core's state       load each slot's word      At least one side sees the other. */
#include "timer/core/change.h"
#include "timer/core/delay.h"
#include "timer/dispatch/post.h"
#include "timer/group/family.h"
#include "timer/ops/timers.h"

enum { ORDINAL_SHIFT = 48 };

/* This struct holds a spec, and all that can be worked out from the spec before there is a slot. */
struct start {
    const tick_spec *spec;
    tick_callback callback;
    uint32_t number;
    uint32_t traits; /* The bits to pass to slot_open. */
    int64_t deadline;
    bool skips_queue; /* The timer is a post, and goes straight to the pool. */
};

/* Returns the queue for a timer with these flags. With a pool, direct timers have a queue of their
 * own, so that a burst of other timers cannot hold them up. */
HOT enum queue_id queue_for(const struct core *core, uint64_t flags) {
    const enum queue_id queue = queue_flagged(flags);
    const bool apart = (flags & TICK_DIRECT) && core->has_executor && !core->driver.is_manual;
    return apart && queue == QUEUE_ORDINARY ? QUEUE_DIRECT : queue;
}

HOT uint32_t traits_of(const tick_spec *spec, enum queue_id queue, bool has_options) {
    const enum route pool_route = spec->lane != 0 ? ROUTE_LANE : ROUTE_POOL;
    return address_of(spec->flags & TICK_DIRECT ? ROUTE_DIRECT : pool_route, queue) |
           (spec->flags & (TICK_REUSABLE | TICK_DISARMED) ? SLOT_REUSABLE : 0U) |
           (has_options ? SLOT_OPTIONS : 0U) | (spec->release != NULL ? SLOT_RELEASE : 0U) |
           (spec->flags & TICK_POSTED ? SLOT_POSTED | SLOT_CURRENT : 0U) |
           (spec->parent.id != 0 || (spec->flags & TICK_GROUP) ? SLOT_LINKED : 0U);
}

/* Returns the cap that a new timer counts toward, or null if there is none. */
HOT struct cap *cap_for(struct core *core, uint64_t flags) {
    if ((flags & TICK_POSTED) && core->post_cap.most != 0) {
        return &core->post_cap;
    }
    return core_is(core, CORE_CAPPED) ? &core->timer_cap : NULL;
}

static bool cap_admit(struct cap *cap, struct local *local) {
    size_t admitted = atomic_load_explicit(&cap->admitted, memory_order_relaxed);
    while (admitted < cap->most) {
        if (atomic_compare_exchange_weak_explicit(&cap->admitted, &admitted, admitted + 1,
                                                  memory_order_relaxed, memory_order_relaxed)) {
            return true;
        }
    }
    local_count(local, COUNT_REFUSED, 1);
    return false;
}

/* Arranges for the urgent thread to start. A new thread would inherit the low priority of a caller
 * that has one. Such a caller leaves the start to the tick thread, which checks for the urgent
 * queue before each sleep. Returns false if the thread could not be started. */
static COLD bool urgent_thread_provide(struct core *core) {
    if (core->driver.has_tick_thread && workers_outrank_caller(&core->executor.workers)) {
        core_wake_by(core, core_now(core));
        return true;
    }
    return workers_start_urgent(&core->executor.workers);
}

/* Gets all the memory that the timer will need, or returns false. The timer's slot will be the last
 * of the thread's free slots. */
HOT bool start_provide(const struct change *change, const struct start *start) {
    struct core *core = change->core;
    struct table *table = &core->table;
    struct local *local = change->local;
    if (local->slot_count == 0 &&
        queues_reserve(&core->queues, table_used(table) + LOCAL_SLOT_BATCH)) {
        local->slot_count = table_take(table, local->slots, LOCAL_SLOT_BATCH);
    }
    if (local->slot_count == 0) {
        return false;
    }
    const uint32_t index = local->slots[local->slot_count - 1];
    const enum queue_id queue = state_queue(start->traits);
    return (!(start->traits & SLOT_OPTIONS) || table_provide(table, index, EXTRA_OPTIONS)) &&
           (!(start->traits & SLOT_LINKED) || table_provide(table, index, EXTRA_LINKS)) &&
           (queue == QUEUE_ORDINARY || queues_provide(&core->queues, queue)) &&
           (!queue_traits(queue).is_urgent || !executor_lacks_urgent_thread(&core->executor) ||
            urgent_thread_provide(core)) &&
           (!start->skips_queue || arena_reserve(&local->arena, &core->pages, batch_size(1)));
}

/* Locks the slot that start_provide chose, and adds the timer to its group. Returns 0, or a
 * negative errno with the slot unlocked. */
HOT int start_lock(struct change *change, const struct start *start) {
    struct core *core = change->core;
    struct local *local = change->local;
    const uint32_t index = local->slots[local->slot_count - 1];
    slot_lock_free(&change->locked, table_slot(&core->table, index), index);
    int error = core_is_running(core) ? 0 : -ECANCELED;
    if (error == 0 && (start->traits & SLOT_LINKED)) {
        error = family_join(&core->table, index, start->spec->parent.id,
                            start->spec->flags & TICK_GROUP);
    }
    if (error != 0) {
        slot_unlock(&change->locked);
        return core_is_running(core) ? error : -ECANCELED;
    }
    if (start->spec->parent.id != 0) {
        handover(core, HANDOVER_TIMER_USED, start->spec->parent.id);
    }
    local->slot_count--;
    return 0;
}

HOT void start_options(const struct change *change, const struct start *start) {
    const struct local *local = change->local;
    struct options *options = change_options(change);
    options_init(options, start->spec,
                 (uint64_t)local->ordinal << ORDINAL_SHIFT ^ local_counter(local, COUNT_SCHEDULED));
    options->callback = start->callback;
    options->ignores_leeway = change->core->driver.is_manual;
}

/* Fills in the locked slot, arms it and unlocks it. */
HOT void start_commit(struct change *change, const struct start *start, tick_timer *timer) {
    slot_open(&change->locked, start->spec->arg, start->traits);
    slot_set_callback(&change->locked, start->number % CALLBACK_NUMBERS);
    local_count(change->local, COUNT_SCHEDULED, 1);
    if (start->traits & SLOT_OPTIONS) {
        start_options(change, start);
    }
    if (timer != NULL) {
        timer->id = slot_locked_id(&change->locked);
    }
    if (!(start->spec->flags & TICK_DISARMED)) {
        PROBE(arm, slot_locked_id(&change->locked), start->deadline);
    }
    if (start->skips_queue) {
        change_arm_exactly(change, start->deadline);
        change_note_arming(change, start->deadline, false);
        change_post(change);
        return;
    }
    if (start->spec->flags & TICK_DISARMED) {
        local_count(change->local, COUNT_ARMED, -1);
        change_note_arming(change, TIME_NEVER, false);
    } else {
        change_set_deadline(change, start->deadline);
        change_note_arming(change, start->deadline, false);
    }
    change_unlock(change);
}

HOT int start_admitted(struct change *change, const struct start *start, tick_timer *timer) {
    const int error = start_provide(change, start) ? start_lock(change, start) : -ENOMEM;
    if (error == 0) {
        start_commit(change, start, timer);
    }
    return error;
}

/* Returns 0 if a start may go ahead, and otherwise a negative errno. The parent is checked here,
 * before any lock is taken, so that a start that has locked its own slot waits only for a parent
 * that has really existed. */
HOT int start_refusal(const struct core *core, uint64_t parent) {
    const struct slot *slot = parent != 0 ? table_find(&core->table, parent) : NULL;
    const bool orphaned = parent != 0 && (slot == NULL || slot_state(slot, parent) == 0);
    if (!core_is_running(core)) {
        return core_refusal(core);
    }
    return orphaned ? -ENOENT : 0;
}

/* Starts a timer of any kind. This function is inlined into each caller, where the compiler drops
 * the code that the caller's kind of spec cannot need. */
HOT int start_any(struct core *core, const tick_spec *spec, tick_timer *timer) {
    int error = start_refusal(core, spec->parent.id);
    if (error != 0) {
        return error;
    }
    const enum queue_id queue = queue_for(core, spec->flags);
    struct start start = {spec, spec->callback != NULL ? spec->callback : family_no_callback,
                          NO_CALLBACK_NUMBER, .deadline = spec->when};
    if (!options_needed(spec)) {
        start.number = callback_number(&core->callbacks, start.callback, spec->release);
    }
    start.traits = traits_of(spec, queue, start.number == NO_CALLBACK_NUMBER);
    start.skips_queue = (spec->flags & TICK_POSTED) && core->posts_skip_queue;
    struct cap *cap = cap_for(core, spec->flags);
    start.traits |= cap == &core->post_cap ? SLOT_CAPPED_POST : 0U;
    if (!(spec->flags & (TICK_ABSOLUTE | TICK_DISARMED))) {
        start.deadline = delay_deadline_in(core, queue, spec->when);
    }

    struct change change = change_begin(core);
    if (cap != NULL && !cap_admit(cap, change.local)) {
        error = -EAGAIN;
    } else if ((error = start_admitted(&change, &start, timer)) != 0 && cap != NULL) {
        atomic_fetch_sub_explicit(&cap->admitted, 1, memory_order_relaxed);
    }
    change_leave(&change);
    return error;
}

int timer_schedule(struct core *core, const tick_spec *spec, tick_timer *timer) {
    return start_any(core, spec, timer);
}

int timer_post(struct core *core, uint64_t lane, tick_callback callback, void *arg,
               tick_timer *timer) {
    return start_any(core, &(tick_spec){callback, arg, .lane = lane, .flags = TICK_POSTED}, timer);
}

int timer_group(struct core *core, tick_timer parent, release_hook release, void *arg,
                tick_timer *group) {
    const tick_spec spec = {
        .arg = arg, .release = release, .flags = TICK_GROUP | TICK_DISARMED, .parent = parent};
    return start_any(core, &spec, group);
}

static NOINLINE int start_child(struct core *core, const tick_spec *simple, tick_timer *timer) {
    const tick_spec spec = {simple->callback,
                            simple->arg,
                            simple->release,
                            .when = simple->when,
                            .flags = simple->flags & TICK_ABSOLUTE,
                            .parent = simple->parent};
    return start_any(core, &spec, timer);
}

/* ---- The shortcut ---- */

static NOINLINE int start_by_spec(struct core *core, int64_t deadline, tick_callback callback,
                                  void *arg, tick_timer *timer, release_hook release) {
    const tick_spec spec = {callback, arg, release, .when = deadline, .flags = TICK_ABSOLUTE};
    return timer_schedule(core, &spec, timer);
}

static NOINLINE int start_push(struct core *core, struct local *local, struct slot *slot,
                               uint64_t word, uint32_t index) {
    struct change change = {core, local, {slot, word, index}, TIME_NEVER};
    change_push(&change);
    change_unlock(&change);
    local_clear_busy(local);
    return 0;
}

/* The shortcut for starting a plain timer. It needs the thread to have a record, a free slot and a
 * sequence number, and the callback to have its first choice of number. Otherwise it falls back to
 * timer_schedule. */
HOT int start_quickly(struct core *core, int64_t deadline, tick_callback callback, void *arg,
                      tick_timer *timer, release_hook release) {
    struct local *local = local_known(&core->locals);
    const uint32_t number = callback_hash(callback, release);
    if (UNLIKELY(local == NULL || local->slot_count == 0 || !local_has_sequence(local) ||
                 !callback_has_number(&core->callbacks, number, callback, release))) {
        return start_by_spec(core, deadline, callback, arg, timer, release);
    }
    const uint32_t index = local->slots[local->slot_count - 1];
    struct locked_slot locked;
    if (UNLIKELY(!slot_try_lock_free(&locked, table_slot(&core->table, index), index))) {
        return start_by_spec(core, deadline, callback, arg, timer, release);
    }
    if (core_is(core, UINT32_MAX)) {
        slot_unlock(&locked);
        return start_by_spec(core, deadline, callback, arg, timer, release);
    }
    local_set_busy(local);
    local->slot_count--;
    local_count(local, COUNT_SCHEDULED, 1);
    slot_open(&locked, arg, release != NULL ? SLOT_RELEASE : 0);
    const uint64_t id = slot_locked_id(&locked);
    if (timer != NULL) {
        timer->id = id;
    }
    PROBE(arm, id, deadline);
    if (slot_arm_as(&locked, number, deadline, local->sequence++,
                    atomic_load(&core->queues.dispatched_until[QUEUE_ORDINARY]))) {
        return start_push(core, local, locked.slot, locked.word, index);
    }
    slot_unlock(&locked);
    local_clear_busy(local);
    return 0;
}

int timer_at(struct core *core, int64_t deadline, tick_callback callback, void *arg,
             tick_timer *timer) {
    return start_quickly(core, deadline, callback, arg, timer, NULL);
}

int timer_after(struct core *core, int64_t delay, tick_callback callback, void *arg,
                tick_timer *timer) {
    return start_quickly(core, delay_deadline(core, delay), callback, arg, timer, NULL);
}

int timer_schedule_simple(struct core *core, const tick_spec *spec, tick_timer *timer) {
    if (spec->parent.id != 0) {
        return start_child(core, spec, timer);
    }
    const int64_t deadline =
        spec->flags & TICK_ABSOLUTE ? spec->when : delay_deadline(core, spec->when);
    return start_quickly(core, deadline, spec->callback, spec->arg, timer, spec->release);
}
