/* The threads that wait for something to happen to a timer. Every such wait goes through here.
 *
 * A waiter marks the timer's slot as SLOT_AWAITED, so only changes to that timer look at the list.
 * The thread that makes the change decides that the goal is met. So a waiter cannot miss a state
 * that lasts only an instant, such as the gap between two runs of a repeating timer. */
#ifndef TIMER_CORE_WAITERS_H
#define TIMER_CORE_WAITERS_H

#include "timer/core/core.h"
#include "timer/slot/ancestry.h"

/* A timer that has been freed meets every goal. */
enum goal {
    GOAL_FREED,     /* The timer has ended, and its callback and release have returned. */
    GOAL_RETURNED,  /* The callback that was running has returned. */
    GOAL_CHILDLESS, /* The group has no descendant. */
};

enum waiter_state {
    WAITER_NEW,
    WAITER_WAITING,
    WAITER_HAS_SWEEP, /* A group has ended, so there may be releases that the waiter should run. */
    WAITER_MET,       /* The goal has been met, and the waiter has left the list. */
};

/* The caller fills in the first two fields and zeroes the rest. */
struct waiter {
    enum goal goal;
    bool ignores_resets; /* The running callback cannot re-arm the timer meanwhile. */
    uint64_t id;
    struct lineage lineage;
    struct ring link;
    /* Looks at it are relaxed. The waiter acquires it when it acts on WAITER_HAS_SWEEP, in
     * waiter_park, or on WAITER_MET, in waiters_remove. */
    _Atomic uint32_t state;
};

static inline bool waiter_is_listed(const struct waiter *waiter) {
    const uint32_t state = atomic_load_explicit(&waiter->state, memory_order_relaxed);
    return state != WAITER_NEW && state != WAITER_MET;
}

/* Lists the waiter for a locked timer. waiters_remove is then due. */
void waiters_add(struct core *core, struct waiter *waiter, struct locked_slot *locked);

/* Takes the waiter off the list, if it is there. Returns whether its goal has been met. */
bool waiters_remove(struct core *core, struct waiter *waiter);

/* Blocks until the monotonic instant `limit`, or until the goal is met. Returns true if it has
 * returned sooner because there may be something to sweep. */
bool waiter_park(struct waiter *waiter, int64_t limit);

/* Wakes those who wait for that goal of the timer `id`. Returns whether others still wait for it.
 * Unless the timer has been freed, it is locked. */
bool waiters_meet(struct core *core, uint64_t id, enum goal goal);

HOT void waiters_notify(struct core *core, struct locked_slot *locked, enum goal goal) {
    if (UNLIKELY(slot_is(locked, SLOT_AWAITED)) &&
        !waiters_meet(core, slot_locked_id(locked), goal)) {
        slot_clear_awaited(locked);
    }
}

/* For a locked group that has just been left for a later sweep: wakes those who wait for it, for an
 * ancestor or for a descendant, since they may be the only threads that could sweep it. */
void waiters_offer_sweep(struct core *core, uint32_t group);

/* Whether a waiter for the locked timer `id` has asked that its callback's resets be ignored. */
bool waiters_ignore_resets(struct core *core, uint64_t id);

#endif
