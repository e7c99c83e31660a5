/* Moves a timer's deadline, triggers a timer, and changes its period. */
#include "timer/core/change.h"
#include "timer/core/delay.h"
#include "timer/dispatch/post.h"
#include "timer/ops/timers.h"
#include "timer/thread/frame.h"

HOT bool conditions_hold(const struct change *change, int64_t deadline, uint32_t conditions) {
    if (!change_is(change, SLOT_PENDING)) {
        return !(conditions & TICK_IF_PENDING);
    }
    const struct options *options = change_options(change);
    const int64_t old = options != NULL ? options->nominal : change->locked.slot->deadline;
    return !((conditions & TICK_IF_EARLIER) && deadline >= old) &&
           !((conditions & TICK_IF_LATER) && deadline <= old);
}

enum { RESET_IGNORED = 1 }; /* The reset has no effect, but the host is told that it succeeded. */

/* Refuses a reset because the service has stopped. A tick_service_finish that began just now leaves
 * a post pending. A worker may have dropped that post's entry while the slot was under
 * LOCK_TO_MOVE, so the post is given a new entry. */
HOT int reset_stopped(struct change *change) {
    if (state_is_waiting_post((uint32_t)change->locked.word)) {
        change_requeue(change);
    }
    return -ECANCELED;
}

/* Returns 0 if the locked timer may be reset, and otherwise a negative errno or RESET_IGNORED. */
HOT int reset_refusal(struct change *change, int64_t deadline, uint32_t conditions) {
    struct core *core = change->core;
    const uint64_t id = slot_locked_id(&change->locked);
    const bool is_orphaned = locked_ancestry(core, &change->locked) != ANCESTORS_LIVE;
    if (UNLIKELY(!core_is_running(core))) {
        return reset_stopped(change);
    }
    if (UNLIKELY(change_is(change, SLOT_AWAITED)) && frame_is_running(core, id) &&
        waiters_ignore_resets(core, id)) {
        return RESET_IGNORED;
    }
    if (UNLIKELY(
            is_orphaned || change_is(change, SLOT_ENDED) ||
            (!change_is(change, SLOT_PENDING | SLOT_REUSABLE) && !frame_is_running(core, id)))) {
        return -ENOENT;
    }
    return conditions == 0 || conditions_hold(change, deadline, conditions) ? 0 : -EALREADY;
}

/* Leaves a change that found its timer already freed, and returns the error for that case. */
HOT int reset_missed(const struct change *change) {
    const int error = core_is_running(change->core) ? -ENOENT : -ECANCELED;
    change_leave(change);
    return error;
}

/* Resets the timer to `deadline`. If `delay` is not negative, the caller worked `deadline` out from
 * it before the timer's queue was known, and it is worked out again if that queue needs it.
 *
 * A worker drops the entry of a slot that is under LOCK_TO_MOVE. So a reset that has conditions
 * locks with LOCK_TO_KEEP, and calls slot_begin_move only once the conditions are known to hold. */
HOT int reset_to(struct core *core, uint64_t id, int64_t deadline, int64_t delay,
                 uint32_t conditions) {
    if (!core_is_running(core)) {
        return core_refusal(core);
    }
    struct change change = change_begin(core);
    if (UNLIKELY(!change_lock(&change, id, conditions == 0 ? LOCK_TO_MOVE : LOCK_TO_KEEP))) {
        return reset_missed(&change);
    }
    const enum queue_id queue = slot_queue(&change.locked);
    if (UNLIKELY(delay >= 0 && !delay_is_ordinary(core, queue))) {
        deadline = delay_deadline_in(core, queue, delay);
    }
    const int error = reset_refusal(&change, deadline, conditions);
    if (LIKELY(error == 0)) {
        if (conditions != 0) {
            slot_begin_move(&change.locked);
        }
        const bool was_pending = change_is(&change, SLOT_PENDING);
        PROBE(arm, id, deadline);
        slot_supersede(&change.locked);
        change_arm(&change, deadline);
        change_note_arming(&change, deadline, was_pending);
    }
    change_unlock(&change);
    change_leave(&change);
    return error < 0 ? error : 0;
}

int timer_reset(struct core *core, uint64_t id, int64_t delay) {
    const struct slot *slot = table_find(&core->table, id);
    if (LIKELY(slot != NULL)) {
        prefetch_to_write(slot); /* The slot's cache miss then overlaps with reading the clock. */
    }
    return reset_to(core, id, delay_deadline(core, delay), delay, 0);
}

int timer_reset_at(struct core *core, uint64_t id, int64_t deadline, uint32_t conditions) {
    return reset_to(core, id, deadline, -1, conditions);
}

/* Arms the locked timer as if it were a post, and unlocks it. */
HOT void trigger_arm(struct change *change, int64_t now) {
    const bool was_pending = change_is(change, SLOT_PENDING);
    if (!was_pending) {
        local_count(change->local, COUNT_ARMED, 1);
    }
    PROBE(arm, slot_locked_id(&change->locked), now);
    slot_supersede(&change->locked);
    slot_mark(&change->locked, SLOT_POSTED);
    change_arm_exactly(change, now);
    change_note_arming(change, now, was_pending);
    if (change->core->posts_skip_queue) {
        change_post(change);
    } else {
        change_requeue(change);
        change_unlock(change);
    }
}

/* A trigger that merges with one that is already pending only locks and unlocks the slot. That is
 * enough to order the caller's earlier writes before the callback. */
int timer_trigger(struct core *core, uint64_t id) {
    const struct slot *slot = table_find(&core->table, id);
    const struct entry place = {.address = slot != NULL ? slot_state(slot, id) : 0};
    if (!core_is_running(core) || entry_route(&place) == ROUTE_DIRECT ||
        queue_traits(entry_queue(&place)).base != BASE_SERVICE) {
        return timer_reset(core, id, 0);
    }
    const int64_t now = core_now(core);
    struct change change = change_begin(core);
    if (!change_lock(&change, id, LOCK_TO_KEEP)) {
        return reset_missed(&change);
    }
    const int error = reset_refusal(&change, now, 0);
    if (error == 0 && !change_is(&change, SLOT_POSTED)) {
        trigger_arm(&change, now);
    } else {
        if (error == 0) {
            change_note_arming(&change, now, true);
        }
        change_unlock(&change);
    }
    change_leave(&change);
    return error < 0 ? error : 0;
}

static void options_adopt(struct change *change) {
    const struct core *core = change->core;
    const tick_spec plain = {.callback = locked_callback(core, &change->locked),
                             .release = locked_release(core, &change->locked)};
    slot_mark(&change->locked, SLOT_OPTIONS);
    options_init(change_options(change), &plain, 0);
    options_set_deadline(change_options(change), change->locked.slot->deadline, 0);
}

int timer_set_period(struct core *core, uint64_t id, int64_t period) {
    tick_info info;
    if (timer_inspect(core, id, &info) != 0) {
        return -ENOENT;
    }
    if (period != 0 && !table_provide(&core->table, id_index(id), EXTRA_OPTIONS)) {
        return -ENOMEM;
    }
    struct change change = change_begin(core);
    bool ended = true;
    if (change_lock(&change, id, LOCK_TO_KEEP)) {
        ended = change_is(&change, SLOT_ENDED) || change_is_doomed(&change);
        if (!ended && period != 0 && !change_is(&change, SLOT_OPTIONS)) {
            options_adopt(&change);
        }
        if (!ended && change_is(&change, SLOT_OPTIONS)) {
            options_set_period(change_options(&change), period);
        }
        change_unlock(&change);
    }
    change_leave(&change);
    return ended ? -ENOENT : 0;
}
