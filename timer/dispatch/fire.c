/* A firing is two changes, one on each side of the callback. The claim marks the slot as running,
 * and the finish ends the run. */
#include "timer/dispatch/fire.h"

#include "platform/probes.h"
#include "timer/dispatch/lateness.h"
#include "timer/dispatch/post.h"
#include "timer/group/release.h"
#include "timer/group/sweep_queue.h"
#include "timer/thread/frame.h"

/* A run is what the general code keeps from a claim to its finish. It is all zero between runs, and
 * while the shortcut runs a callback. */
struct run {
    tick_callback callback;
    void *arg;
    /* The timer has a fixed delay, so its next period starts when the callback returns. */
    bool waits_after;
    int64_t started; /* The time at which the callback started. It is set only if `is_observed`. */
};

struct firing {
    /* The frame's id is the timer's from the claim until the finish begins, and otherwise 0. */
    struct frame frame;
    const struct entry *entries;
    struct items *items;
    uint64_t lane;
    uint32_t count;
    struct lateness lateness;
    tick_event event;
    struct run run;
    struct watch watch;
    bool is_observed; /* A sanitizer or a tracer is watching, so no shortcut is taken. */
};

static int64_t entry_now(const struct core *core, const struct entry *entry) {
    return core_read(core, queue_traits(entry_queue(entry)).base);
}

/* ---- For sanitizers and tracers ---- */

static bool turn_is_observed(const struct core *core) {
    return core_is(core, CORE_SANITIZED) || PROBE_IS_ON(fire) || PROBE_IS_ON(done);
}

static COLD void observe_start(struct firing *firing, const struct entry *entry) {
    const struct core *core = firing->frame.core;
    const uint64_t id = firing->frame.id;
    handover(core, HANDOVER_TIMER_READ, id);
    if (PROBE_IS_ON(fire)) {
        const uint64_t lateness = time_between(firing->event.deadline, entry_now(core, entry));
        PROBE(fire, id, (uintptr_t)firing->run.callback, lateness);
    }
    firing->run.started = clock_monotonic(NULL);
}

static COLD void observe_return(struct firing *firing, uint64_t id) {
    const uint64_t run_time = time_between(firing->run.started, clock_monotonic(NULL));
    PROBE(done, id, (uintptr_t)firing->run.callback, run_time);
    handover(firing->frame.core, HANDOVER_TIMER_USED, id);
    /* A pointer that stayed here would hide a leak from LeakSanitizer. */
    firing->run.arg = NULL;
}

/* ---- Claiming ---- */

HOT void run_begin(struct firing *firing, struct local *local, struct locked_slot *locked,
                   const struct entry *entry) {
    firing->frame.due = slot_is(locked, SLOT_POSTED) ? TIME_MIN : entry->deadline;
    slot_begin_run(locked);
    local_count(local, COUNT_FIRED, 1);
    firing->frame.id = firing->event.timer.id = slot_locked_id(locked);
    firing->event.deadline = entry->deadline;
}

/* Begins the run of a timer that has options. A repeating timer is armed here, so it is pending
 * again from the moment that its callback starts. */
static void run_repeat(struct firing *firing, struct change *change, int64_t now) {
    const struct options *options = change_options(change);
    firing->event.deadline = options_due(options, change->core->seed);
    firing->frame.due = time_min(firing->frame.due, firing->event.deadline);
    lateness_set(&firing->lateness, firing->event.deadline, now);
    firing->lateness.left = 0;
    if (options->repeats && firing->run.callback != family_no_callback) {
        firing->run.waits_after = options->fixed_delay;
        firing->frame.repeats = true;
        const int64_t next = options_next(options, now, &firing->event.missed);
        change_arm(change, next);
        if (core_is(change->core, CORE_DRAINING)) {
            drains_note_repeat(change->core, change->locked, next);
        }
        local_count(change->local, COUNT_MISSED, (int64_t)firing->event.missed);
    }
}

/* Claims the entry's timer. Returns false if the claim loses the race with a cancel, a reset, a
 * stop or the end of a group. */
static bool claim_any(struct firing *firing, struct slot *slot, const struct entry *entry) {
    struct core *core = firing->frame.core;
    if (!core_is_firing(core)) {
        return false;
    }
    /* Reading the clock may run the host's code, so the clock is read before the slot is locked. */
    const int64_t now = slot_has(slot, SLOT_OPTIONS) ? entry_now(core, entry) : entry->deadline;
    struct change change = change_begin(core);
    bool claimed = slot_claim(&change.locked, slot, entry);
    if (claimed) {
        claimed = !change_is_doomed(&change);
        if (claimed) {
            if (core_is(core, CORE_DRAINING)) {
                drains_note_run(core, change.locked.index);
            }
            run_begin(firing, change.local, &change.locked, entry);
            firing->run.callback = locked_callback(core, &change.locked);
            firing->run.arg = slot->arg;
            if (change_is(&change, SLOT_OPTIONS)) {
                run_repeat(firing, &change, now);
            }
            if (firing->run.callback == family_no_callback) {
                change_end(&change, TICK_END_FIRED);
                sweep_queue_add(core, change.locked.index);
            }
            lateness_count(&firing->lateness, change.local);
        }
        change_unlock(&change);
    }
    change_leave(&change);
    if (UNLIKELY(firing->is_observed) && claimed) {
        observe_start(firing, entry);
    }
    return claimed;
}

/* ---- Finishing ---- */

/* Ends the timer's run after its callback has returned. Queues the firing that was armed during the
 * run, or ends the timer if it cannot fire again. */
static NOINLINE void finish_any(struct firing *firing) {
    struct core *core = firing->frame.core;
    const uint64_t id = firing->frame.id;
    firing->frame.id = 0;
    if (core_check(core) != 0) {
        /* The callback forked, and this process is the child. */
        return;
    }
    if (UNLIKELY(watchdog_is_on(&core->watchdog))) {
        watchdog_unwatch(&core->watchdog, &firing->watch);
    }
    if (UNLIKELY(firing->is_observed)) {
        observe_return(firing, id);
    }
    const int64_t now = firing->run.waits_after ? core_now(core) : 0;
    struct change change = change_begin(core);
    slot_lock(&change.locked, table_slot(&core->table, id_index(id)), id, LOCK_TO_DROP);
    local_count(change.local, COUNT_FINISHED, 1);
    slot_end_run(&change.locked);
    waiters_notify(core, &change.locked, GOAL_RETURNED);
    bool defers = firing->run.callback == family_no_callback;
    if (change_is_doomed(&change) || change_is(&change, SLOT_ENDED)) {
        change_end_doomed(&change);
    } else if (!change_is(&change, SLOT_PENDING | SLOT_REUSABLE)) {
        change_end(&change, change_natural_end(&change));
        defers = change_has_children(&change);
        if (defers) {
            sweep_queue_add(core, change.locked.index);
        }
    } else if (firing->run.waits_after && change_is(&change, SLOT_CURRENT)) {
        change_arm(&change, time_add(now, options_period(change_options(&change))));
    } else if (change_is(&change, SLOT_POSTED) && core->posts_skip_queue) {
        change_post(&change);
        change_leave(&change);
        return;
    } else {
        change_requeue(&change);
    }
    change_complete(&change);
    if (defers) {
        sweep_request(core);
    }
    change_leave(&change);
}

/* Ends the timer's run as finish_any does, with a shortcut for a timer that ends here and has no
 * release or links. */
HOT void finish_run(struct firing *firing, struct core *core, struct local *local,
                    struct slot *slot) {
    const uint64_t id = firing->frame.id;
    const uint32_t lives_on =
        SLOT_PENDING | SLOT_REUSABLE | SLOT_RELEASE | SLOT_LINKED | SLOT_ENDED;
    if (LIKELY(local != NULL && local_has_room(local) && !core_is(core, CORE_CAPPED) &&
               slot_try_free(slot, id, lives_on, 0))) {
        firing->frame.id = 0;
        local_keep_slot(local, id_index(id));
        local_count(local, COUNT_COMPLETED, 1);
    } else {
        finish_any(firing);
    }
}

/* ---- A turn ----
 *
 * tick_service_destroy waits for the whole of a turn, so the shortcuts need not mark the thread's
 * record as busy. `local` is that record, or null if the turn may take no shortcut. */

/* Fires a timer of any kind. Returns false if the entry was stale. */
static NOINLINE bool fire_any(struct firing *firing, struct local *local, struct slot *slot,
                              const struct entry *entry) {
    struct core *core = firing->frame.core;
    if (!claim_any(firing, slot, entry)) {
        return false;
    }
    if (UNLIKELY(watchdog_is_on(&core->watchdog))) {
        watchdog_watch(&core->watchdog, &firing->watch, firing->event.timer, firing->run.callback);
    }
    firing->run.callback(firing->run.arg, &firing->event);
    finish_run(firing, core, local, slot);
    firing->run = (struct run){0};
    firing->event.missed = 0;
    firing->frame.repeats = false;
    return true;
}

/* Fires a timer as fire_any does, with a shortcut for one that has no options or links. */
HOT bool fire_entry(struct firing *firing, struct core *core, struct local *local,
                    const struct entry *entry) {
    struct slot *slot = table_slot(&core->table, entry_index(entry));
    struct locked_slot locked;
    if (UNLIKELY(local == NULL || !slot_try_claim(&locked, slot, entry))) {
        return fire_any(firing, local, slot, entry);
    }
    if (core_is(core, ~(uint32_t)CORE_CAPPED)) {
        slot_unlock(&locked);
        return fire_any(firing, local, slot, entry);
    }
    const tick_callback callback = callback_numbered(&core->callbacks, slot_callback_number(slot));
    void *arg = slot->arg;
    run_begin(firing, local, &locked, entry);
    lateness_count(&firing->lateness, local);
    slot_unlock(&locked);
    callback(arg, &firing->event);
    finish_run(firing, core, local, slot);
    return true;
}

static void fire_each(void *context) {
    struct firing *firing = context;
    struct core *core = firing->frame.core;
    struct local *local =
        firing->is_observed || watchdog_is_on(&core->watchdog) ? NULL : local_known(&core->locals);
    const struct entry *entries = firing->entries;
    struct items *items = firing->items;
    for (uint32_t item = 0; items_take(items, &item) && core_is_firing(core);) {
        const struct entry *entry = &entries[item];
        table_prefetch(&core->table, entries, item, items_count(items));
        if (UNLIKELY(firing->lateness.left == 0)) {
            lateness_sample(&firing->lateness, entry->deadline, entry_now(core, entry), items);
        }
        firing->lateness.left--;
        firing->count += fire_entry(firing, core, local, entry);
    }
}

static COLD void fire_interrupted(void *context) {
    struct firing *firing = context;
    if (firing->frame.id != 0) {
        finish_any(firing);
    }
    handover(firing->frame.core, HANDOVER_TURN_ENDS, firing->lane);
    frame_leave(&firing->frame);
}

uint32_t fire_turn(struct core *core, const struct entry *entries, struct items *items,
                   uint64_t lane) {
    /* The struct is slow to zero, so it is filled in field by field. */
    struct firing firing;
    firing.frame = (struct frame){.core = core, .is_firing = true, .queue = entry_queue(entries)};
    firing.entries = entries;
    firing.items = items;
    firing.lane = lane;
    firing.count = 0;
    firing.lateness = (struct lateness){0};
    firing.event = (tick_event){.service = core->service};
    firing.run = (struct run){0};
    firing.is_observed = turn_is_observed(core);
    handover(core, HANDOVER_TURN_BEGINS, lane);
    frame_enter(&firing.frame);
    thread_guard(fire_each, fire_interrupted, &firing);
    frame_leave(&firing.frame);
    handover(core, HANDOVER_TURN_ENDS, lane);
    return firing.count;
}
