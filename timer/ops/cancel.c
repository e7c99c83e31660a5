/* Cancelling and disarming a timer, and waiting until it is gone. */
#include "timer/group/release.h"
#include "timer/group/sweep.h"
#include "timer/ops/timers.h"
#include "timer/thread/frame.h"

/* ---- The shortcut ---- */

static NOINLINE bool cancel_release(struct core *core, struct local *local, struct slot *slot,
                                    uint64_t id) {
    release_call(core, id, release_numbered(&core->callbacks, slot_callback_number(slot)),
                 slot->arg, TICK_END_CANCELLED);
    local_set_busy(local);
    if (LIKELY(local_has_room(local) && slot_try_free(slot, id, 0, 0))) {
        local_keep_slot(local, id_index(id));
        local_clear_busy(local);
    } else {
        local_clear_busy(local);
        release_finish(core, id);
    }
    return true;
}

/* Cancels a timer that is just pending and has no links, and otherwise leaves it to `otherwise`. A
 * stop that comes after the look at the state counts as later than this. */
HOT bool cancel_quickly(struct core *core, uint64_t id,
                        bool (*otherwise)(struct core *core, uint64_t id)) {
    struct local *local = local_known(&core->locals);
    if (UNLIKELY(local == NULL || id_index(id) >= table_size(&core->table) ||
                 core_is(core, UINT32_MAX))) {
        return otherwise(core, id);
    }
    struct slot *slot = table_slot(&core->table, id_index(id));
    const uint32_t mask = SLOT_PENDING | SLOT_RUNNING | SLOT_RELEASE | SLOT_LINKED;
    if (LIKELY(local_has_room(local) && slot_try_free(slot, id, mask, SLOT_PENDING))) {
        local_keep_slot(local, id_index(id));
        local_count(local, COUNT_CANCELLED, 1);
        PROBE(cancel, id);
        return true;
    }
    if (slot_try_begin_release(slot, id)) {
        local_count(local, COUNT_CANCELLED, 1);
        PROBE(cancel, id);
        return cancel_release(core, local, slot, id);
    }
    return otherwise(core, id);
}

/* ---- Every case ---- */

/* Ends the locked timer, or only drops its firing if `disarms` and it can live on. True if that
 * prevented a firing. */
static bool cancel_locked(struct change *change, bool disarms) {
    handover(change->core, HANDOVER_TIMER_USED, change->locked.index);
    bool prevented = false;
    if (change_is_doomed(change)) {
        change_end_doomed(change);
    } else if (!change_is(change, SLOT_ENDED)) {
        prevented = change_prevent(change);
        if (!disarms || !change_is(change, SLOT_REUSABLE | SLOT_RUNNING)) {
            change_end(change, TICK_END_CANCELLED);
        }
    }
    slot_supersede(&change->locked);
    return prevented;
}

/* A timer that has ended with its group is left to the sweep, release and all. */
static NOINLINE bool cancel_or_disarm(struct core *core, uint64_t id, bool disarms) {
    if (core_check(core) != 0) {
        return false;
    }
    struct change change = change_begin(core);
    bool prevented = false;
    if (change_lock(&change, id, LOCK_TO_DROP)) {
        const bool had_ended = change_is(&change, SLOT_ENDED) ||
                               locked_ancestry(core, &change.locked) == ANCESTOR_CANCELLED;
        const struct slot *slot = change.locked.slot;
        const bool had_children = change_has_children(&change);
        if (had_ended) {
            slot_supersede(&change.locked);
            change_unlock(&change);
        } else {
            prevented =
                cancel_locked(&change, disarms) && (disarms || !change_is(&change, SLOT_RUNNING));
            sweep_and_retire(&change);
            prevented = prevented && (disarms || !had_children || slot_state(slot, id) == 0);
        }
    }
    if (prevented) {
        handover(core, HANDOVER_TIMER_CANCELLED, id);
    }
    change_leave(&change);
    return prevented;
}

static bool cancel_any(struct core *core, uint64_t id) {
    return cancel_or_disarm(core, id, false);
}

bool timer_cancel(struct core *core, uint64_t id) {
    return cancel_quickly(core, id, cancel_any);
}

bool timer_disarm(struct core *core, uint64_t id) {
    return cancel_or_disarm(core, id, true);
}

/* Whether the calling thread is inside the callback or release of `id` or of a descendant. */
static bool would_wait_for_itself(const struct core *core, uint64_t id) {
    const struct table *table = &core->table;
    for (const struct frame *frame = frame_find(frame_innermost, core); frame != NULL;
         frame = frame_find(frame->outer, core)) {
        const uint32_t index = id_index(frame->id);
        if (frame->id == id || (frame->id != 0 && slot_has(table_slot(table, index), SLOT_LINKED) &&
                                ancestry_includes(table, index, id))) {
            return true;
        }
    }
    return false;
}

static NOINLINE int cancel_and_wait(struct core *core, uint64_t id, int64_t timeout,
                                    bool *prevented) {
    int error = core_check(core);
    if (error != 0) {
        return error;
    }
    struct change change = change_begin(core);
    const bool found = change_lock(&change, id, LOCK_TO_DROP);
    struct slot *slot = change.locked.slot;
    const bool had_ended = found && (change_is(&change, SLOT_ENDED) || change_is_doomed(&change));
    const bool was_pending = found && cancel_locked(&change, false);
    if (prevented != NULL) {
        *prevented = was_pending;
    }
    /* A release that waits for its own group would otherwise run the next one, which does too. */
    const bool is_own = found && would_wait_for_itself(core, id);
    if (is_own && had_ended) {
        change_unlock(&change);
    } else if (found) {
        sweep_and_retire(&change);
    }
    if (!found || change.local == NULL || slot_state(slot, id) == 0) {
        handover(core, HANDOVER_TIMER_CANCELLED, id);
        change_leave(&change);
        return 0;
    }
    atomic_fetch_add(&core->active_calls, 1);
    change_leave(&change);
    if (is_own) {
        error = -EDEADLK;
    } else if (!slot_await_free(slot, id, time_limit(timeout))) {
        error = -ETIMEDOUT;
    } else {
        handover(core, HANDOVER_TIMER_CANCELLED, id);
    }
    atomic_fetch_sub(&core->active_calls, 1);
    return error;
}

static bool cancel_nothing(struct core *core, uint64_t id) {
    (void)core;
    (void)id;
    return false;
}

/* A release may free what `prevented` points into, so only a caller without takes the shortcut. */
int timer_cancel_wait(struct core *core, uint64_t id, int64_t timeout, bool *prevented) {
    return prevented == NULL && cancel_quickly(core, id, cancel_nothing)
               ? 0
               : cancel_and_wait(core, id, timeout, prevented);
}
