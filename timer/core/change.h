/* A change is one operation on a timer. The functions here combine the steps of slot.h with the
 * counting, the entries and the wake-ups that those steps call for. Every operation on a timer is
 * made of these functions.
 *
 * Between change_begin and change_leave, a thread may lock one slot after another. Each lock ends
 * with change_unlock or, if the timer may have ended, with release.h's change_complete. */
#ifndef TIMER_CORE_CHANGE_H
#define TIMER_CORE_CHANGE_H

#include "platform/probes.h"
#include "timer/core/core.h"
#include "timer/core/drains.h"
#include "timer/core/handover.h"
#include "timer/core/waiters.h"

struct change {
    struct core *core;
    /* The thread's record. It becomes null if a release forks and this process is the child. */
    struct local *local;
    struct locked_slot locked;
    int64_t pushed; /* The deadline of the entry that the change has pushed, or TIME_NEVER. */
};

/* These three functions are the rarer parts of a change, and are kept out of line. */
void change_announce(struct core *core, struct local *local, int64_t deadline, enum queue_id queue);
void change_count_entry(struct core *core, struct local *local);
void change_spill(struct core *core, struct local *local);

HOT struct change change_begin(struct core *core) {
    return (struct change){core, local_enter(&core->locals), .pushed = TIME_NEVER};
}

HOT void change_leave(const struct change *change) {
    if (LIKELY(change->local != NULL)) {
        local_leave(&change->core->locals, change->local);
    }
}

/* Locks the timer `id`, or returns false if it has been freed. */
HOT bool change_lock(struct change *change, uint64_t id, enum lock_mode mode) {
    struct slot *slot = table_find(&change->core->table, id);
    return LIKELY(slot != NULL && slot_lock(&change->locked, slot, id, mode));
}

HOT bool change_is(const struct change *change, uint32_t any_of) {
    return slot_is(&change->locked, any_of);
}

/* Returns the locked timer's options, or null if the timer has none. */
HOT struct options *change_options(const struct change *change) {
    return change_is(change, SLOT_OPTIONS)
               ? table_options(&change->core->table, change->locked.index)
               : NULL;
}

/* Returns the links of the locked timer, which must be SLOT_LINKED. */
HOT struct links *change_links(const struct change *change) {
    return table_links(&change->core->table, change->locked.index);
}

HOT bool change_is_group(const struct change *change) {
    return change_is(change, SLOT_LINKED) && change_links(change)->is_group;
}

HOT bool change_has_children(const struct change *change) {
    return change_is(change, SLOT_LINKED) && change_links(change)->children > 0;
}

HOT tick_callback locked_callback(const struct core *core, const struct locked_slot *locked) {
    return slot_is(locked, SLOT_OPTIONS)
               ? table_options(&core->table, locked->index)->callback
               : callback_numbered(&core->callbacks, slot_callback_number(locked->slot));
}

/* Returns the locked timer's release, or null if the timer has none. */
HOT release_hook locked_release(const struct core *core, const struct locked_slot *locked) {
    if (!slot_is(locked, SLOT_RELEASE)) {
        return NULL;
    }
    return slot_is(locked, SLOT_OPTIONS)
               ? table_options(&core->table, locked->index)->release
               : release_numbered(&core->callbacks, slot_callback_number(locked->slot));
}

HOT enum ancestry locked_ancestry(const struct core *core, const struct locked_slot *locked) {
    return UNLIKELY(slot_is(locked, SLOT_LINKED)) ? ancestry_of(&core->table, locked->index)
                                                  : ANCESTORS_LIVE;
}

/* Pushes an exact entry into the thread's inbox. The slot is still locked, so no thread can see a
 * slot that claims to have an entry before that entry exists. */
HOT void change_push(struct change *change) {
    const struct entry entry = slot_entry(&change->locked);
    inbox_push(&change->local->inbox, &change->core->queues.inboxes, &entry);
    change->pushed = entry.deadline;
}

/* Gives the timer an exact entry in its queue, if it needs one. */
HOT void change_requeue(struct change *change) {
    if (slot_requeue(&change->locked)) {
        change_push(change);
    }
}

/* Arms a timer that the statistics already count as pending. `deadline` is before jitter and
 * leeway. The slot must not show SLOT_EXACT to other threads: it is new, slot_begin_move has been
 * done, or a firing has used its entry up. */
HOT void change_set_deadline(struct change *change, int64_t deadline) {
    struct core *core = change->core;
    if (UNLIKELY(change_is(change, SLOT_OPTIONS))) {
        deadline = options_set_deadline(change_options(change), deadline, core->seed);
    }
    const uint64_t sequence = local_next_sequence(&core->locals, change->local);
    const int64_t dispatched_until =
        atomic_load(&core->queues.dispatched_until[slot_queue(&change->locked)]);
    if (UNLIKELY(slot_arm(&change->locked, deadline, sequence, dispatched_until))) {
        change_push(change);
    }
}

HOT void change_arm(struct change *change, int64_t deadline) {
    if (!change_is(change, SLOT_PENDING)) {
        local_count(change->local, COUNT_ARMED, 1);
    }
    change_set_deadline(change, deadline);
}

/* Arms the timer as change_set_deadline does, but applies no jitter or leeway and makes no
 * entry. */
HOT void change_arm_exactly(struct change *change, int64_t deadline) {
    if (change_is(change, SLOT_OPTIONS)) {
        options_set_exact(change_options(change), deadline);
    }
    slot_arm_unqueued(&change->locked, deadline,
                      local_next_sequence(&change->core->locals, change->local));
}

/* Tells any drain or sanitizer of an arming. Call it after each arming that the host asked for. */
HOT void change_note_arming(const struct change *change, int64_t deadline, bool was_pending) {
    if (LIKELY(!core_is(change->core, CORE_DRAINING | CORE_SANITIZED))) {
        return;
    }
    handover(change->core, HANDOVER_TIMER_USED, change->locked.index);
    if (core_is(change->core, CORE_DRAINING)) {
        drains_note_arming(change->core, change->locked, deadline, was_pending);
    }
}

/* Drops the timer's pending firing. Returns true if the timer was pending. */
HOT bool change_disarm(struct change *change) {
    if (UNLIKELY(!change_is(change, SLOT_PENDING))) {
        return false;
    }
    slot_disarm(&change->locked);
    local_count(change->local, COUNT_ARMED, -1);
    return true;
}

/* Does the work of change_disarm for a cancel or a disarm, and counts the firing as prevented. */
HOT bool change_prevent(struct change *change) {
    const bool prevented = change_disarm(change);
    if (prevented) {
        local_count(change->local, COUNT_PREVENTED, 1);
        PROBE(cancel, slot_locked_id(&change->locked));
    }
    return prevented;
}

/* Returns the reason to give the release if the timer ends now, other than by a cancel. */
HOT tick_end change_natural_end(const struct change *change) {
    if (change_is(change, SLOT_PENDING | SLOT_REUSABLE)) {
        return TICK_END_STOPPED;
    }
    return change_is(change, SLOT_CURRENT) ? TICK_END_FIRED : TICK_END_CANCELLED;
}

/* Ends the locked timer, which must not have ended already. */
HOT void change_end(struct change *change, tick_end why) {
    change_disarm(change);
    if (why != TICK_END_FIRED) {
        slot_supersede(&change->locked);
    }
    slot_end(&change->locked, why);
    local_count(change->local, COUNT_ENDED, 1);
    if (UNLIKELY(change_is(change, SLOT_CAPPED_POST))) {
        atomic_fetch_sub_explicit(&change->core->post_cap.admitted, 1, memory_order_relaxed);
    } else if (core_is(change->core, CORE_CAPPED)) {
        atomic_fetch_sub_explicit(&change->core->timer_cap.admitted, 1, memory_order_relaxed);
    }
}

/* Returns whether a stop or an ancestor has ended the locked timer. A stop ends every timer at
 * once, and a group ends all its descendants at once, but their slots show that only later. */
HOT bool change_is_doomed(const struct change *change) {
    return core_has_stopped(change->core, (uint32_t)change->locked.word) ||
           locked_ancestry(change->core, &change->locked) != ANCESTORS_LIVE;
}

/* Makes a doomed timer's slot show that the timer has ended. Does nothing if the slot shows that
 * already. */
HOT void change_end_doomed(struct change *change) {
    if (change_is(change, SLOT_ENDED)) {
        return;
    }
    if (locked_ancestry(change->core, &change->locked) == ANCESTOR_CANCELLED) {
        change_prevent(change);
        change_end(change, TICK_END_CANCELLED);
        return;
    }
    if (change_is(change, SLOT_LINKED)) {
        change_links(change)->ended_by_stop = true;
    }
    change_end(change, change_natural_end(change));
}

HOT void change_unlock(struct change *change) {
    slot_unlock(&change->locked);
    if (UNLIKELY(change->pushed != TIME_NEVER)) {
        change_announce(change->core, change->local, change->pushed, slot_queue(&change->locked));
        change->pushed = TIME_NEVER;
    }
}

/* Frees and unlocks the slot of a timer that has ended, and whose release has run if it has one. */
HOT void change_free(struct change *change) {
    const bool awaited = change_is(change, SLOT_AWAITED);
    const uint64_t id = slot_locked_id(&change->locked);
    const bool usable = slot_free(&change->locked);
    /* A pointer that stayed here would hide a leak from LeakSanitizer. */
    change->locked.slot->arg = NULL;
    slot_unlock(&change->locked);
    if (UNLIKELY(awaited)) {
        waiters_meet(change->core, id, GOAL_FREED);
    }
    if (LIKELY(usable)) {
        local_keep_slot(change->local, change->locked.index);
    }
    if (UNLIKELY(change->local->slot_count == LOCAL_SLOTS)) {
        change_spill(change->core, change->local);
    }
}

#endif
