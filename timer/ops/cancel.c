/* Cancels and disarms a timer, with or without a wait for its callback. */
#include "timer/group/release.h"
#include "timer/group/sweep.h"
#include "timer/ops/timers.h"
#include "timer/ops/wait.h"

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

/* Cancels a timer that is pending, is not running and has no links, and returns true. In any other
 * case, returns the result of calling `otherwise`. A stop that comes after the core's state is
 * checked here counts as later than this cancel. */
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

/* Ends the locked timer. If `disarms` is set and the timer is reusable or running, only drops the
 * pending firing instead. Returns true if a firing was prevented. */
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

/* A timer that has already ended with its group is left to the sweep, which also runs its
 * release. */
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
            sweep_and_complete(&change);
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

/* Cancels the timer and waits for it. If `disarms` is set, a reusable timer that is live is only
 * disarmed, and the wait is for its running callback. */
static NOINLINE int cancel_and_wait(struct core *core, uint64_t id, int64_t timeout,
                                    bool *prevented, bool disarms) {
    if (core_check(core) != 0) {
        return -EOWNERDEAD;
    }
    struct change change = change_begin(core);
    const bool found = change_lock(&change, id, LOCK_TO_DROP);
    const bool was_live = found && !change_is(&change, SLOT_ENDED) && !change_is_doomed(&change);
    const bool lives_on = disarms && was_live && change_is(&change, SLOT_REUSABLE);
    const bool was_pending = found && cancel_locked(&change, lives_on);
    if (prevented != NULL) {
        *prevented = was_pending;
    }
    if (!found) {
        return wait_is_over(&change, id);
    }
    if (was_live && !lives_on && wait_is_for_itself(core, id)) {
        sweep_and_complete(&change);
        change_leave(&change);
        return change.local != NULL ? -EDEADLK : 0;
    }
    const bool ignores_resets = disarms && was_live && change_is(&change, SLOT_RUNNING);
    return wait_for_goal(&change, lives_on ? GOAL_RETURNED : GOAL_FREED, ignores_resets, timeout);
}

static bool cancel_nothing(struct core *core, uint64_t id) {
    (void)core;
    (void)id;
    return false;
}

/* The shortcut runs the release before *prevented could be written, and a release may free the
 * memory that `prevented` points into. So only a caller that passes null takes the shortcut. */
int timer_cancel_wait(struct core *core, uint64_t id, int64_t timeout, bool *prevented) {
    return prevented == NULL && cancel_quickly(core, id, cancel_nothing)
               ? 0
               : cancel_and_wait(core, id, timeout, prevented, false);
}

int timer_disarm_wait(struct core *core, uint64_t id, int64_t timeout, bool *prevented) {
    return cancel_and_wait(core, id, timeout, prevented, true);
}
