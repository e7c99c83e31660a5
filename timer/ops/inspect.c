/* Reports the state of timers. A doomed timer is reported as ended, though its slot does not show
 * that yet. */
#include "timer/core/change.h"
#include "timer/group/family.h"
#include "timer/ops/timers.h"
#include "timer/thread/frame.h"

/* Locks the timer `id`, or returns false if it has ended or is doomed. */
static bool live_lock(const struct core *core, uint64_t id, struct locked_slot *locked) {
    struct slot *slot = table_find(&core->table, id);
    if (slot == NULL || !core_is_firing(core) || !slot_lock(locked, slot, id, LOCK_TO_KEEP)) {
        return false;
    }
    if (slot_is(locked, SLOT_ENDED) || locked_ancestry(core, locked) != ANCESTORS_LIVE ||
        core_has_stopped(core, (uint32_t)locked->word)) {
        slot_unlock(locked);
        return false;
    }
    return true;
}

/* Returns the deadline of a pending timer as users see it, with jitter but without leeway. */
static int64_t locked_due(const struct core *core, const struct locked_slot *locked) {
    return slot_is(locked, SLOT_OPTIONS)
               ? options_due(table_options(&core->table, locked->index), core->seed)
               : locked->slot->deadline;
}

/* Returns the SLOT_ bits of the timer `id`, or 0 once that timer is freed. */
static uint32_t timer_state(const struct core *core, uint64_t id) {
    const struct slot *slot = table_find(&core->table, id);
    return slot != NULL ? slot_state(slot, id) : 0;
}

bool timer_is_pending(const struct core *core, uint64_t id, int64_t *deadline) {
    const uint32_t state = timer_state(core, id);
    if (!(state & SLOT_PENDING) || (deadline == NULL && !(state & SLOT_LINKED))) {
        return (state & SLOT_PENDING) && !core_has_stopped(core, state);
    }
    struct locked_slot locked;
    if (!live_lock(core, id, &locked)) {
        return false;
    }
    const bool pending = slot_is(&locked, SLOT_PENDING);
    if (pending && deadline != NULL) {
        *deadline = locked_due(core, &locked);
    }
    slot_unlock(&locked);
    return pending;
}

bool timer_is_current(const struct core *core, uint64_t id) {
    const uint32_t state = timer_state(core, id);
    const bool stopped = (state & (SLOT_PENDING | SLOT_REUSABLE)) && !core_is_running(core);
    bool current = (state & SLOT_CURRENT) && !stopped;
    if (current && (state & SLOT_LINKED)) {
        struct locked_slot locked;
        current = slot_lock(&locked, table_slot(&core->table, id_index(id)), id, LOCK_TO_KEEP);
        if (current) {
            current = locked_ancestry(core, &locked) != ANCESTOR_CANCELLED;
            slot_unlock(&locked);
        }
    }
    return current;
}

static void options_describe(const struct options *options, tick_spec *spec) {
    spec->when = spec->flags & TICK_ABSOLUTE ? options->nominal : 0;
    spec->period = options->repeats ? options_period(options) : 0;
    spec->jitter = options->jitter;
    spec->leeway = options->leeway;
    spec->lane = atomic_load_explicit(&options->lane, memory_order_relaxed);
    spec->flags |=
        (options->fixed_delay ? TICK_FIXED_DELAY : 0U) | (options->catch_up ? TICK_CATCH_UP : 0U);
}

static void links_describe(const struct table *table, uint32_t index, tick_spec *spec) {
    const struct links *links = table_links(table, index);
    spec->parent.id = links->parent != NO_INDEX ? table_id(table, links->parent) : 0;
    spec->flags |= links->is_group ? TICK_GROUP : 0U;
    spec->callback = spec->callback != family_no_callback ? spec->callback : NULL;
}

int timer_inspect(const struct core *core, uint64_t id, tick_info *info) {
    struct locked_slot locked;
    if (!live_lock(core, id, &locked)) {
        return -ENOENT;
    }
    handover(core, HANDOVER_TIMER_READ, id);
    const struct entry entry = slot_entry(&locked);
    const bool pending = slot_is(&locked, SLOT_PENDING);
    *info = (tick_info){
        .timer = {id},
        .spec = {locked_callback(core, &locked), locked.slot->arg, locked_release(core, &locked),
                 .when = pending ? entry.deadline : 0,
                 .flags = (pending ? TICK_ABSOLUTE : TICK_DISARMED) |
                          (slot_is(&locked, SLOT_REUSABLE) ? TICK_REUSABLE : 0U) |
                          (entry_route(&entry) == ROUTE_DIRECT ? TICK_DIRECT : 0U) |
                          queue_traits(entry_queue(&entry)).flag},
        .deadline = pending ? locked_due(core, &locked) : TIME_NEVER,
        .pending = pending,
        .running = slot_is(&locked, SLOT_RUNNING),
    };
    if (slot_is(&locked, SLOT_OPTIONS)) {
        options_describe(table_options(&core->table, locked.index), &info->spec);
    }
    if (slot_is(&locked, SLOT_LINKED)) {
        links_describe(&core->table, locked.index, &info->spec);
    }
    slot_unlock(&locked);
    return 0;
}

/* ---- Walking through all timers ---- */

struct walk {
    struct frame frame;
    const struct core *core;
    bool (*visit)(void *context, const tick_info *info);
    void *context;
};

static void walk_run(void *context) {
    const struct walk *walk = context;
    const struct table *table = &walk->core->table;
    /* The size is read once, because a walk whose visits start new timers might otherwise never
     * end. */
    const uint32_t size = table_size(table);
    tick_info info;
    for (uint32_t index = table_next(table, 0); index < size && core_is_firing(walk->core);
         index = table_next(table, index + 1)) {
        if (timer_inspect(walk->core, table_id(table, index), &info) == 0 &&
            !walk->visit(walk->context, &info)) {
            return;
        }
    }
}

static void walk_end(void *context) {
    const struct frame *frame = &((const struct walk *)context)->frame;
    handover(frame->core, HANDOVER_TURN_ENDS, 0);
    frame_leave(frame);
    atomic_fetch_sub(&frame->core->active_calls, 1);
}

int timers_for_each(struct core *core, bool (*visit)(void *context, const tick_info *info),
                    void *context) {
    struct walk walk = {{.core = core}, core, visit, context};
    atomic_fetch_add_explicit(&core->active_calls, 1, memory_order_relaxed);
    frame_enter(&walk.frame);
    thread_guard(walk_run, walk_end, &walk);
    walk_end(&walk);
    return 0;
}

struct earliest {
    const struct core *core;
    int64_t deadline;
};

static bool earliest_note(void *context, const tick_info *info) {
    struct earliest *earliest = context;
    const enum queue_id queue = queue_flagged(info->spec.flags);
    const int64_t deadline = core_estimate(earliest->core, queue, info->deadline);
    earliest->deadline = time_min(earliest->deadline, deadline);
    return true;
}

int64_t timers_first_deadline(const struct core *core) {
    struct earliest earliest = {core, TIME_NEVER};
    walk_run(&(struct walk){.core = core, .visit = earliest_note, .context = &earliest});
    return earliest.deadline;
}
