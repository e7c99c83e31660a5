/* Moving a timer's deadline, and changing its period. */
#include "timer/core/change.h"
#include "timer/core/delay.h"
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

/* Why the locked timer may not be reset, or 0. */
HOT int reset_refusal(const struct change *change, int64_t deadline, uint32_t conditions) {
    if (UNLIKELY(change_is_doomed(change))) {
        return core_is_running(change->core) ? -ENOENT : -ECANCELED;
    }
    if (UNLIKELY(change_is(change, SLOT_ENDED) ||
                 (!change_is(change, SLOT_PENDING | SLOT_REUSABLE) &&
                  !frame_is_running(change->core, slot_locked_id(&change->locked))))) {
        return -ENOENT;
    }
    return conditions == 0 || conditions_hold(change, deadline, conditions) ? 0 : -EALREADY;
}

/* `delay` is negative, or else `deadline` was worked out from it before the timer's queue was
 * known.
 *
 * A worker drops the entry of a slot that it finds moving, so a reset that a condition may refuse
 * starts to move only once none has. */
HOT int reset_to(struct core *core, uint64_t id, int64_t deadline, int64_t delay,
                 uint32_t conditions) {
    if (core_check(core) != 0) {
        return -EOWNERDEAD;
    }
    struct change change = change_begin(core);
    if (UNLIKELY(!change_lock(&change, id, conditions == 0 ? LOCK_TO_MOVE : LOCK_TO_KEEP))) {
        const int error = core_is_running(core) ? -ENOENT : -ECANCELED;
        change_leave(&change);
        return error;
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
        const bool was_idle = !change_is(&change, SLOT_PENDING | SLOT_RUNNING);
        PROBE(arm, id, deadline);
        slot_supersede(&change.locked);
        change_arm(&change, deadline);
        change_note_arming(&change, deadline, was_idle);
    }
    change_unlock(&change);
    change_leave(&change);
    return error;
}

int timer_reset(struct core *core, uint64_t id, int64_t delay) {
    const struct slot *slot = table_find(&core->table, id);
    if (LIKELY(slot != NULL)) {
        prefetch_to_write(slot); /* The cache miss passes while the clock is read. */
    }
    return reset_to(core, id, delay_deadline(core, delay), delay, 0);
}

int timer_reset_at(struct core *core, uint64_t id, int64_t deadline, uint32_t conditions) {
    return reset_to(core, id, deadline, -1, conditions);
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
