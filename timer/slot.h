/* A slot: the truth about one timer, and the state machine that decides every race over it.
 *
 * One word holds the generation and the state. A change is one compare-and-swap, which wins or
 * loses the race and sets LOCKED, a few plain writes, and a release store of the new word. No user
 * code runs and nothing is allocated in between.
 *
 *   from                       step              to
 *   free                       slot_open         idle
 *   idle, pending              slot_arm          pending
 *   running, running+pending   slot_arm          running+pending
 *   pending                    slot_disarm       idle
 *   running+pending            slot_disarm       running
 *   pending                    slot_begin_run    running
 *   running                    slot_end_run      idle
 *   running+pending            slot_end_run      pending
 *   idle                       slot_end          ended
 *   running                    slot_end          ended+running
 *   ended                      slot_begin_run    ended+running, for the release
 *   ended+running              slot_end_run      ended
 *   ended                      slot_free         free, in the next generation
 *
 * Beside the state, the word describes the slot's hint, which outlasts timers:
 *
 *   none    no hint counts
 *   EXACT   one with the slot's deadline and tie is queued, or was handed out
 *   early   an earlier one is queued, and whoever meets it files an exact one
 *
 * So moving a timer later, or arming a slot whose last timer was due sooner, needs no new hint. */
#ifndef TIMER_SLOT_H
#define TIMER_SLOT_H

#include <tickpool.h>

#include "platform/compiler.h"
#include "platform/park.h"
#include "timer/callbacks.h"
#include "timer/hint.h"

enum {
    SLOT_LOCKED = 1 << 0,
    SLOT_LIVE = 1 << 1, /* Not free. */
    SLOT_PENDING = 1 << 2,
    SLOT_RUNNING = 1 << 3,
    SLOT_CURRENT = 1 << 4, /* Nothing has superseded the firing that runs. */
    SLOT_REUSABLE = 1 << 5,
    SLOT_OPTIONS = 1 << 6, /* Its `struct options` is in use. */
    SLOT_AWAITED = 1 << 7, /* A thread waits for it to be free. */
    SLOT_FILED = 1 << 8,   /* It has a hint, exact or early. */
    SLOT_EXACT = 1 << 9,
    SLOT_KEEPING = 1 << 10, /* With LOCKED: the holder may leave the pending firing as it is. */

    END_SHIFT = 11, /* 0, or 1 + a tick_end. */
    SLOT_ENDED = 3 << END_SHIFT,
    ROUTE_SHIFT = 13,
    SLOT_ROUTE = 3 << ROUTE_SHIFT,
    /* How many units of time the hint lies before the deadline; at LEAD_MOST, at least that. */
    LEAD_SHIFT = 15,
    LEAD_MOST = (1 << (INDEX_BITS - LEAD_SHIFT)) - 1,
    LEAD_UNIT_BITS = 24,
    SLOT_LEAD = LEAD_MOST << LEAD_SHIFT,
    SLOT_HINT = SLOT_FILED | SLOT_EXACT | SLOT_LEAD,
};

/* A word is the generation above the state, and a timer's id the generation above the index. */
#define ONE_GENERATION (UINT64_C(1) << INDEX_BITS)
#define GENERATION_MASK (~(ONE_GENERATION - 1))

enum { TIE_BITS = 64 - CALLBACK_BITS };
#define TIE_MASK ((UINT64_C(1) << TIE_BITS) - 1)

/* Free when zeroed. */
struct slot {
    _Atomic uint64_t word;
    /* The tie, under the callback's number. Written under LOCKED; read anywhere. */
    _Atomic uint64_t label;
    int64_t deadline; /* Guarded by LOCKED, as is the next. Includes jitter and leeway. */
    void *arg;
};

/* A locked slot, and the word that unlocking will publish. */
struct hold {
    struct slot *slot;
    uint64_t word;
    uint32_t index;
};

HOT uint32_t id_index(uint64_t id) {
    return (uint32_t)(id & ~GENERATION_MASK);
}

/* ---- Looking ---- */

/* Whether the word is that of the timer `id`, not yet freed. */
HOT bool word_names(uint64_t word, uint64_t id) {
    return (word & (GENERATION_MASK | SLOT_LIVE)) == ((id & GENERATION_MASK) | SLOT_LIVE);
}

/* The timer's SLOT_ bits, or 0 once it is freed. */
HOT uint32_t slot_state(const struct slot *slot, uint64_t id) {
    const uint64_t word = atomic_load(&slot->word);
    return word_names(word, id) ? (uint32_t)(word & ~GENERATION_MASK) : 0;
}

/* The id of the slot's timer, or of its next one if it is free. */
HOT uint64_t slot_id(const struct slot *slot, uint32_t index) {
    return (atomic_load(&slot->word) & GENERATION_MASK) | index;
}

/* Relaxed: a guess, ahead of the lock. */
HOT bool slot_has_options(const struct slot *slot) {
    return atomic_load_explicit(&slot->word, memory_order_relaxed) & SLOT_OPTIONS;
}

HOT bool slot_is(const struct hold *hold, uint32_t any_of) {
    return (hold->word & any_of) != 0;
}

HOT uint64_t slot_held_id(const struct hold *hold) {
    return (hold->word & GENERATION_MASK) | hold->index;
}

HOT tick_end slot_end_reason(const struct hold *hold) {
    return (tick_end)(((hold->word & SLOT_ENDED) >> END_SHIFT) - 1);
}

HOT uint64_t slot_tie(const struct slot *slot, memory_order order) {
    return atomic_load_explicit(&slot->label, order) & TIE_MASK;
}

/* For a hint that has been handed out: whether it can never be claimed. */
HOT bool slot_has_outlived(const struct slot *slot, const struct hint *hint) {
    return !(atomic_load(&slot->word) & SLOT_PENDING) ||
           slot_tie(slot, memory_order_relaxed) != hint->tie;
}

HOT uint32_t slot_callback_number(const struct hold *hold) {
    return (uint32_t)(atomic_load_explicit(&hold->slot->label, memory_order_relaxed) >> TIE_BITS);
}

HOT struct hint slot_hint(const struct hold *hold) {
    return hint_make(hold->slot->deadline, slot_tie(hold->slot, memory_order_relaxed), hold->index,
                     (enum route)((hold->word & SLOT_ROUTE) >> ROUTE_SHIFT));
}

/* ---- Locking ---- */

/* Locks the slot once `(word & mask) == wanted`, meanwhile flipping the bits `set` on and `clear`
 * off, or returns false as soon as that does not hold. Sequentially consistent: the holder then
 * loads the service's state and the queue's seal, whose writers then load this word. */
HOT bool slot_lock_if(struct hold *hold, uint64_t mask, uint64_t wanted, uint64_t set,
                      uint64_t clear) {
    _Atomic uint64_t *shared = &hold->slot->word;
    uint64_t word = atomic_load(shared);
    for (uint32_t round = 0; LIKELY((word & mask) == wanted); round++) {
        if (UNLIKELY(word & SLOT_LOCKED)) {
            park_backoff(round);
            word = atomic_load(shared);
        } else if (LIKELY(atomic_compare_exchange_strong(shared, &word,
                                                         (word | set | SLOT_LOCKED) & ~clear))) {
            hold->word = word;
            return true;
        }
    }
    return false;
}

/* What the holder means to do with a pending firing. Once that is due, the queue waits for a holder
 * that may keep it, since that firing must keep its place in the order, and passes over any other.
 */
enum intent { TO_KEEP, TO_DROP, TO_MOVE };

/* Locks the timer `id`, unless it has been freed. TO_MOVE does slot_begin_move's work as well. */
HOT bool slot_lock(struct hold *hold, struct slot *slot, uint64_t id, enum intent intent) {
    *hold = (struct hold){.slot = slot, .index = id_index(id)};
    return slot_lock_if(hold, GENERATION_MASK | SLOT_LIVE, (id & GENERATION_MASK) | SLOT_LIVE,
                        intent == TO_KEEP ? SLOT_KEEPING : 0, intent == TO_MOVE ? SLOT_EXACT : 0);
}

/* Locks a free slot that the caller owns, ready to be armed. It shows as live meanwhile, so that a
 * stop waits to see what becomes of it. */
HOT void slot_lock_free(struct hold *hold, struct slot *slot, uint32_t index) {
    *hold = (struct hold){.slot = slot, .index = index};
    slot_lock_if(hold, 0, 0, SLOT_LIVE, SLOT_EXACT);
}

/* Release: publishes the slot, and all that the caller wrote, to the next to load the word. */
HOT void slot_unlock(const struct hold *hold) {
    atomic_store_explicit(&hold->slot->word, hold->word, memory_order_release);
}

/* Locks the slot if it is pending for just the arming that `hint` names. */
HOT bool slot_claim(struct hold *hold, struct slot *slot, const struct hint *hint) {
    *hold = (struct hold){.slot = slot, .index = hint_index(hint)};
    /* Relaxed: the hint was published after its tie, and the lock orders the second load. */
    if (slot_tie(slot, memory_order_relaxed) != hint->tie ||
        !slot_lock_if(hold, SLOT_PENDING | SLOT_EXACT, SLOT_PENDING | SLOT_EXACT, 0, 0)) {
        return false;
    }
    if (UNLIKELY(slot_tie(slot, memory_order_relaxed) != hint->tie)) {
        slot_unlock(hold);
        return false;
    }
    return true;
}

/* ---- Steps, each on a locked slot ---- */

/* Release: slot_inspect, if it sees a mover's tie, sees that EXACT was cleared before. */
HOT void label_write(const struct hold *hold, uint64_t callback, uint64_t tie) {
    atomic_store_explicit(&hold->slot->label, callback * (TIE_MASK + 1) + tie,
                          memory_order_release);
}

/* `callback` is a number, and of no account if the options hold the callback. */
HOT void slot_open(struct hold *hold, uint32_t callback, void *arg, enum route route,
                   uint32_t traits) {
    if (UNLIKELY(slot_callback_number(hold) != callback)) {
        label_write(hold, callback, slot_tie(hold->slot, memory_order_relaxed));
    }
    hold->slot->arg = arg;
    /* The mask changes nothing, but tells the compiler what a free slot lacks. */
    hold->word &= GENERATION_MASK | SLOT_HINT;
    hold->word |= SLOT_LIVE | traits | (uint32_t)route << ROUTE_SHIFT;
}

/* For SLOT_OPTIONS and SLOT_AWAITED. */
HOT void slot_mark(struct hold *hold, uint32_t trait) {
    hold->word |= trait;
}

/* Makes the hint exact. True if the caller must now queue slot_hint(). */
HOT bool slot_refile(struct hold *hold) {
    const bool wanted = (hold->word & (SLOT_PENDING | SLOT_RUNNING)) == SLOT_PENDING &&
                        hold->slot->deadline != TIME_NEVER;
    hold->word = (hold->word & ~(uint64_t)SLOT_HINT) | (wanted ? SLOT_FILED | SLOT_EXACT : 0);
    return wanted;
}

HOT int64_t word_lead(uint64_t word) {
    return (int64_t)((word & SLOT_LEAD) >> LEAD_SHIFT);
}

/* Withdraws an exact hint from use. Comes before the load of the seal that slot_arm is given:
 *
 *   mover                       tick thread
 *   clear EXACT                 raise the seal past the hint
 *   load the seal               load the word; if EXACT, hand the hint out
 *
 * So a mover never counts on a hint that has been handed out. */
HOT void slot_begin_move(const struct hold *hold) {
    if (slot_is(hold, SLOT_EXACT)) {
        atomic_store(&hold->slot->word, (hold->word | SLOT_LOCKED) & ~(uint64_t)SLOT_EXACT);
    }
}

/* Makes it pending for `deadline`. True if the caller must now queue slot_hint(). Hints up to
 * `seal` may have been handed out, and a deadline up to it takes its turn through the inbox. */
HOT bool slot_arm(struct hold *hold, int64_t deadline, uint64_t tie, int64_t seal) {
    struct slot *slot = hold->slot;
    const struct hint old = slot_hint(hold);
    const struct hint new = {.deadline = deadline, .tie = tie};
    const int64_t old_lead = word_lead(hold->word);
    const int64_t lead = old_lead + (deadline >> LEAD_UNIT_BITS) - (old.deadline >> LEAD_UNIT_BITS);
    const bool hint_is_early = hint_before(&old, &new) | ((old_lead < LEAD_MOST) & (lead > 0));
    const bool hint_is_queued =
        slot_is(hold, SLOT_FILED) && (!slot_is(hold, SLOT_EXACT) || old.deadline > seal);

    slot->deadline = deadline;
    label_write(hold, slot_callback_number(hold), tie);
    hold->word |= SLOT_PENDING;
    if (hint_is_queued && hint_is_early && deadline > seal) {
        hold->word &= ~(uint64_t)(SLOT_EXACT | SLOT_LEAD);
        hold->word |= (uint64_t)time_min(lead, LEAD_MOST) << LEAD_SHIFT;
        return false;
    }
    return slot_refile(hold);
}

HOT void slot_supersede(struct hold *hold) {
    hold->word &= ~(uint64_t)SLOT_CURRENT;
}

HOT void slot_disarm(struct hold *hold) {
    hold->word &= ~(uint64_t)SLOT_PENDING;
}

/* A firing uses the hint up; a release leaves it for the slot's next timer. */
HOT void slot_begin_run(struct hold *hold) {
    if (slot_is(hold, SLOT_PENDING)) {
        hold->word = (hold->word & ~(uint64_t)(SLOT_PENDING | SLOT_HINT)) | SLOT_CURRENT;
    }
    hold->word |= SLOT_RUNNING;
}

HOT void slot_end_run(struct hold *hold) {
    hold->word &= ~(uint64_t)SLOT_RUNNING;
}

HOT void slot_end(struct hold *hold, tick_end why) {
    hold->word |= ((uint32_t)why + 1) << END_SHIFT;
}

/* False if the generations have run out, and the slot must never be used again. */
HOT bool slot_free(struct hold *hold) {
    hold->word = (hold->word & (GENERATION_MASK | SLOT_HINT)) + ONE_GENERATION;
    return hold->word >= ONE_GENERATION;
}

/* ---- For the table, on a free slot that no thread owns ---- */

/* Makes `id` the slot's next timer. Relaxed: the table's lock publishes it. */
static inline void slot_restart(struct slot *slot, uint64_t id) {
    atomic_store_explicit(&slot->word, id & GENERATION_MASK, memory_order_relaxed);
}

/* ---- For whoever holds the queue ---- */

enum verdict {
    HINT_DEAD,    /* Drop it. */
    HINT_LIVE,    /* Keep it. */
    HINT_REFILED, /* It was early, and has been rewritten as exact: put it in its new place. */
    HINT_HELD,    /* The slot is locked TO_KEEP: keep it, and ask again before passing it over. */
    HINT_BUSY,    /* The slot is changing: keep it, and ask again. */
};

/* Judges a hint by looking alone, which takes an exact slot. Otherwise returns HINT_BUSY. */
HOT enum verdict slot_glance(const struct slot *slot, const struct hint *hint, uint64_t *word) {
    /* In this order: if the word is exact after the tie has moved on, a newer hint exists. */
    const uint64_t tie = slot_tie(slot, memory_order_acquire);
    *word = atomic_load(&slot->word);
    if ((*word & SLOT_EXACT) && tie != hint->tie) {
        return HINT_DEAD;
    }
    return (*word & SLOT_EXACT) && (*word & SLOT_PENDING) ? HINT_LIVE : HINT_BUSY;
}

enum verdict slot_inspect_slowly(struct slot *slot, struct hint *hint, bool keep_early);

/* Judges a queued hint without waiting. An early one is refiled, unless `keep_early`. */
HOT enum verdict slot_inspect(struct slot *slot, struct hint *hint, bool keep_early) {
    uint64_t word = 0;
    const enum verdict verdict = slot_glance(slot, hint, &word);
    return verdict != HINT_BUSY ? verdict : slot_inspect_slowly(slot, hint, keep_early);
}

/* For a queue that has lost every hint from `lost` on: true if *hint must be queued in their stead.
 * Waits for the lock. */
bool slot_recover(struct slot *slot, uint32_t index, const struct hint *lost, struct hint *hint);

#endif
