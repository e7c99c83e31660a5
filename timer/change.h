/* A change to one timer: the slot's steps, together with the counting, the hints and the wake-ups
 * that they call for. Every operation on a timer is made of these.
 *
 * A change starts with change_begin and a lock on the slot, and ends with change_commit,
 * change_retire or, if there was no lock, change_abandon. */
#ifndef TIMER_CHANGE_H
#define TIMER_CHANGE_H

#include "timer/service.h"

struct change {
    tick_service *service;
    struct local *local;
    struct hold hold;
    int64_t posted; /* The deadline of the hint that it has posted, or never. */
};

/* The rarer parts, out of line. */
void change_announce(tick_service *service, struct local *local, int64_t deadline);
void change_spill(tick_service *service, struct local *local);
void change_wake_waiters(tick_service *service);
void change_release(tick_service *service, struct local *local, struct hold hold);

HOT struct change change_begin(tick_service *service) {
    return (struct change){service, local_enter(&service->locals), .posted = TIME_NEVER};
}

HOT void change_abandon(const struct change *change) {
    local_leave(&change->service->locals, change->local);
}

/* Begins a change to the timer `id`, unless it has been freed. */
HOT bool change_lock(struct change *change, tick_service *service, uint64_t id,
                     enum intent intent) {
    struct slot *slot = table_find(&service->table, id);
    if (UNLIKELY(slot == NULL)) {
        return false;
    }
    *change = change_begin(service);
    if (UNLIKELY(!slot_lock(&change->hold, slot, id, intent))) {
        change_abandon(change);
        return false;
    }
    return true;
}

HOT bool change_is(const struct change *change, uint32_t any_of) {
    return slot_is(&change->hold, any_of);
}

/* Null for a plain timer. */
HOT struct options *change_options(const struct change *change) {
    return change_is(change, SLOT_OPTIONS)
               ? table_options(&change->service->table, change->hold.index)
               : NULL;
}

HOT tick_callback change_callback(const struct change *change) {
    return change_is(change, SLOT_OPTIONS) ? change_options(change)->callback
                                           : callback_numbered(&change->service->callbacks,
                                                               slot_callback_number(&change->hold));
}

/* Under the lock, so that a slot that says it has a hint has one. */
HOT void change_post(struct change *change) {
    const struct hint hint = slot_hint(&change->hold);
    queue_post(&change->service->queue, &change->local->inbox, &hint);
    change->posted = hint.deadline;
}

/* `deadline` is before jitter and leeway. The slot is moving, or its run has begun. */
HOT void change_arm(struct change *change, int64_t deadline) {
    tick_service *service = change->service;
    if (UNLIKELY(change_is(change, SLOT_OPTIONS))) {
        deadline = options_aim(change_options(change), deadline, service->config.seed);
    }
    if (!change_is(change, SLOT_PENDING)) {
        local_count(change->local, COUNT_PENDING, 1);
    }
    const uint64_t tie = local_next_tie(&service->locals, change->local);
    if (UNLIKELY(slot_arm(&change->hold, deadline, tie, atomic_load(&service->queue.seal)))) {
        change_post(change);
    }
}

/* True if it was pending. */
HOT bool change_disarm(struct change *change) {
    if (UNLIKELY(!change_is(change, SLOT_PENDING))) {
        return false;
    }
    slot_disarm(&change->hold);
    local_count(change->local, COUNT_PENDING, -1);
    return true;
}

/* Why the timer ends now, if nobody cancels it. */
HOT tick_end change_natural_end(const struct change *change) {
    if (change_is(change, SLOT_PENDING | SLOT_REUSABLE)) {
        return TICK_END_STOPPED;
    }
    return change_is(change, SLOT_CURRENT) ? TICK_END_FIRED : TICK_END_CANCELLED;
}

/* For a timer that has not ended. */
HOT void change_end(struct change *change, tick_end why) {
    change_disarm(change);
    if (why != TICK_END_FIRED) {
        slot_supersede(&change->hold);
    }
    slot_end(&change->hold, why);
    local_count(change->local, COUNT_ENDED, 1);
    if (UNLIKELY(change->service->config.max_timers != 0)) {
        atomic_fetch_sub(&change->service->admitted, 1);
    }
}

HOT void change_commit(const struct change *change) {
    slot_unlock(&change->hold);
    if (UNLIKELY(change->posted != TIME_NEVER)) {
        change_announce(change->service, change->local, change->posted);
    }
    change_abandon(change);
}

/* Commits, freeing the slot of a timer that has ended and been released. */
HOT void change_free(struct change *change) {
    struct local *local = change->local;
    const bool awaited = change_is(change, SLOT_AWAITED);
    const bool usable = slot_free(&change->hold);
    slot_unlock(&change->hold);
    if (UNLIKELY(awaited)) {
        change_wake_waiters(change->service);
    }
    local->slots[local->slot_count] = change->hold.index;
    local->slot_count += usable;
    if (UNLIKELY(local->slot_count == LOCAL_SLOTS)) {
        change_spill(change->service, local);
    }
    change_abandon(change);
}

/* Commits. If the timer has ended and is not running, also runs its release and frees its slot. */
HOT void change_retire(struct change *change) {
    if (UNLIKELY(!change_is(change, SLOT_ENDED) || change_is(change, SLOT_RUNNING))) {
        change_commit(change);
    } else if (UNLIKELY(change_is(change, SLOT_OPTIONS)) &&
               change_options(change)->release != NULL) {
        change_release(change->service, change->local, change->hold);
    } else {
        change_free(change);
    }
}

#endif
