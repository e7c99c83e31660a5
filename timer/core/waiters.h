/* Waiters are the threads that wait for something to happen to a timer, which is their goal.
 *
 * A waiter marks the timer's slot as SLOT_AWAITED, so only changes to that timer search the list of
 * waiters. The thread that makes the change decides that the goal is met. So a waiter cannot miss a
 * state that lasts only an instant, such as the gap between two runs of a repeating timer. */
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

/* The caller fills in `goal` and `ignores_resets`, and zeroes the other fields. */
struct waiter {
    enum goal goal;
    /* While this is set, the running callback's resets of its own timer have no effect. */
    bool ignores_resets;
    uint64_t id;
    struct lineage lineage;
    struct ring link;
    /* A waiter_state. Loads that only test it are relaxed. The waiter acquires the state when it
     * acts on WAITER_HAS_SWEEP, in waiter_park, or on WAITER_MET, in waiters_remove. */
    _Atomic uint32_t state;
};

static inline bool waiter_is_listed(const struct waiter *waiter) {
    const uint32_t state = atomic_load_explicit(&waiter->state, memory_order_relaxed);
    return state != WAITER_NEW && state != WAITER_MET;
}

/* Lists the waiter as waiting for the locked timer. The caller must call waiters_remove later. */
void waiters_add(struct core *core, struct waiter *waiter, struct locked_slot *locked);

/* Takes the waiter off the list, if it is there. Returns whether its goal has been met. */
bool waiters_remove(struct core *core, struct waiter *waiter);

/* Blocks until the monotonic instant `limit`, or until the goal is met, and then returns false.
 * Returns true if it was woken sooner because there may be a group to sweep. */
bool waiter_park(struct waiter *waiter, int64_t limit);

/* Wakes the waiters that have that goal for the timer `id`. Returns whether other waiters still
 * wait for the timer. The caller has locked the timer, unless the timer has been freed. */
bool waiters_meet(struct core *core, uint64_t id, enum goal goal);

HOT void waiters_notify(struct core *core, struct locked_slot *locked, enum goal goal) {
    if (UNLIKELY(slot_is(locked, SLOT_AWAITED)) &&
        !waiters_meet(core, slot_locked_id(locked), goal)) {
        slot_clear_awaited(locked);
    }
}

/* Wakes the waiters for `group`, for its ancestors and for its descendants, since they may be the
 * only threads that could sweep the group. The group is locked, and has just joined the sweep
 * queue. */
void waiters_offer_sweep(struct core *core, uint32_t group);

/* Returns whether a waiter for the locked timer `id` has asked that resets by the timer's own
 * callback be ignored. */
bool waiters_ignore_resets(struct core *core, uint64_t id);

#endif
