/* A slot holds the truth about one timer. This file has the state machine that decides every race
 * over a slot.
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
 * Beside the state, the word describes the slot's entry, which may outlast the timer that made it.
 * An entry is "exact" if it has the slot's deadline and sequence, and "early" if it comes before
 * them.
 *
 *   neither bit    the slot relies on no entry
 *   QUEUED+EXACT   an exact entry is queued, or was handed out
 *   QUEUED         an early entry is queued, and whoever meets it queues an exact one
 *   EXACT          an exact entry went straight to the pool
 *
 * So moving a timer later, or arming a slot whose last timer was due sooner, needs no new entry. */
#ifndef TIMER_SLOT_SLOT_H
#define TIMER_SLOT_SLOT_H

#include <tickpool.h>

#include "platform/compiler.h"
#include "platform/park.h"
#include "platform/tuning.h"
#include "timer/slot/entry.h"

enum {
    SLOT_LOCKED = 1 << 0,
    SLOT_LIVE = 1 << 1, /* The slot is not free. */
    SLOT_PENDING = 1 << 2,
    SLOT_RUNNING = 1 << 3,
    /* No reset, disarm or cancel has come since the timer last fired, or since it was posted. */
    SLOT_CURRENT = 1 << 4,
    SLOT_REUSABLE = 1 << 5,
    SLOT_OPTIONS = 1 << 6, /* The timer's `struct options` is in use. */
    SLOT_RELEASE = 1 << 7, /* The timer has a release. */
    /* The timer is a group or has a parent, so its `struct links` is in use. */
    SLOT_LINKED = 1 << 8,
    SLOT_AWAITED = 1 << 9, /* A thread may be waiting for the timer: see waiters.h. */
    SLOT_QUEUED = 1 << 10,
    SLOT_EXACT = 1 << 11,
    /* This bit goes with SLOT_LOCKED: the lock's holder may leave the pending firing as it is. */
    SLOT_KEEPING = 1 << 12,
    SLOT_POSTED = 1 << 13,      /* The pending firing comes from a post or a trigger. */
    SLOT_CAPPED_POST = 1 << 14, /* The timer counts toward max_posts. */

    /* The two bits of SLOT_ENDED are 0, or 1 + the tick_end with which the timer ended. */
    END_SHIFT = 15,
    SLOT_ENDED = 3 << END_SHIFT,
    /* The bits of SLOT_ENTRY_OFFSET say how far an early entry lies before the deadline, in units
     * of 67 ms. The largest value stands for any greater distance too. */
    ENTRY_OFFSET_SHIFT = 17,
    ENTRY_OFFSET_MOST = (1 << (ROUTE_SHIFT - ENTRY_OFFSET_SHIFT)) - 1,
    ENTRY_OFFSET_UNIT_BITS = 26,
    SLOT_ENTRY_OFFSET = ENTRY_OFFSET_MOST << ENTRY_OFFSET_SHIFT,
    SLOT_ENTRY = SLOT_QUEUED | SLOT_EXACT | SLOT_ENTRY_OFFSET,
    /* The top bits of the state are ADDRESS_ROUTE and ADDRESS_QUEUE. The queue bits also say where
     * the slot's entry is, so they are kept when the slot is freed. */
};

/* The high 32 bits of both a slot's word and a timer's id are the generation. The low 32 bits are
 * the state in a word, and the slot's index in an id. */
enum { GENERATION_SHIFT = 32, SEQUENCE_BITS = WORD_BITS - CALLBACK_BITS };
#define ONE_GENERATION (UINT64_C(1) << GENERATION_SHIFT)
#define GENERATION_MASK (~(ONE_GENERATION - 1))
#define SEQUENCE_MASK ((UINT64_C(1) << SEQUENCE_BITS) - 1)

/* A zeroed slot is free. */
struct slot {
    _Atomic uint64_t word;
    /* The callback's number and the sequence are written under SLOT_LOCKED, but read without it
     * too. */
    _Atomic uint64_t callback_and_sequence;
    /* `deadline` and `arg` are guarded by SLOT_LOCKED. The deadline includes jitter and leeway. */
    int64_t deadline;
    void *arg;
};

/* A locked slot, and the word that unlocking will publish. */
struct locked_slot {
    struct slot *slot;
    uint64_t word;
    uint32_t index;
};

HOT uint32_t id_index(uint64_t id) {
    return (uint32_t)id;
}

/* ---- Looking ---- */

/* Returns whether the word has the generation of `id`, and its bits under `mask` equal `wanted`. */
HOT bool word_matches(uint64_t word, uint64_t id, uint32_t mask, uint32_t wanted) {
    return (word & (GENERATION_MASK | mask)) == ((id & GENERATION_MASK) | wanted);
}

HOT enum queue_id state_queue(uint32_t state) {
    return (enum queue_id)(state >> QUEUE_SHIFT);
}

/* Returns whether `state` is that of a post that has not run and has no parent. tick_service_finish
 * lets such a post run, while it ends every other timer. */
HOT bool state_is_waiting_post(uint32_t state) {
    const uint32_t post = SLOT_PENDING | SLOT_POSTED | SLOT_CURRENT;
    return (state & (post | SLOT_LINKED)) == post;
}

/* Returns the SLOT_ bits of the timer `id`, or 0 once that timer is freed. */
HOT uint32_t slot_state(const struct slot *slot, uint64_t id) {
    const uint64_t word = atomic_load(&slot->word);
    return word_matches(word, id, SLOT_LIVE, SLOT_LIVE) ? (uint32_t)word : 0;
}

/* Returns the id of the slot's timer. If the slot is free, returns the id that its next timer
 * gets. */
HOT uint64_t slot_id(const struct slot *slot, uint32_t index) {
    return (atomic_load(&slot->word) & GENERATION_MASK) | index;
}

/* Returns whether the slot has any of these bits, whatever its generation. */
HOT bool slot_has(const struct slot *slot, uint32_t any_of) {
    return (atomic_load(&slot->word) & any_of) != 0;
}

HOT bool slot_is(const struct locked_slot *locked, uint32_t any_of) {
    return (locked->word & any_of) != 0;
}

HOT uint64_t slot_locked_id(const struct locked_slot *locked) {
    return (locked->word & GENERATION_MASK) | locked->index;
}

HOT enum queue_id slot_queue(const struct locked_slot *locked) {
    return state_queue((uint32_t)locked->word);
}

HOT tick_end slot_end_reason(const struct locked_slot *locked) {
    return (tick_end)(((locked->word & SLOT_ENDED) >> END_SHIFT) - 1);
}

HOT uint64_t slot_sequence(const struct slot *slot, memory_order order) {
    return atomic_load_explicit(&slot->callback_and_sequence, order) & SEQUENCE_MASK;
}

/* Returns whether an entry that has been handed out is stale, and so can never be claimed. */
HOT bool slot_has_outlived(const struct slot *slot, const struct entry *entry) {
    return !slot_has(slot, SLOT_PENDING) ||
           slot_sequence(slot, memory_order_relaxed) != entry->sequence;
}

HOT uint32_t slot_callback_number(const struct slot *slot) {
    const uint64_t both = atomic_load_explicit(&slot->callback_and_sequence, memory_order_relaxed);
    return (uint32_t)(both >> SEQUENCE_BITS);
}

HOT struct entry slot_entry(const struct locked_slot *locked) {
    return (struct entry){locked->slot->deadline, slot_sequence(locked->slot, memory_order_relaxed),
                          ((uint32_t)locked->word & ~ADDRESS_INDEX) | locked->index};
}

/* ---- Locking ---- */

/* Waits for one round, when another thread has locked a slot that the caller wants. */
void slot_back_off(uint32_t round);

/* Locks the slot if `(word & mask) == wanted`, waiting for any other holder. Returns false as soon
 * as that condition does not hold. While the slot is locked, other threads see the bits `set` as on
 * and the bits `clear` as off; `locked->word` has them as they were.
 *
 * The accesses are sequentially consistent, because the holder goes on to load the core's state and
 * the queue's `dispatched_until`, and the writers of those go on to load this word. */
HOT bool slot_lock_if(struct locked_slot *locked, uint64_t mask, uint64_t wanted, uint64_t set,
                      uint64_t clear) {
    _Atomic uint64_t *shared = &locked->slot->word;
    uint64_t word = atomic_load(shared);
    for (uint32_t round = 0; LIKELY((word & mask) == wanted); round++) {
        if (UNLIKELY(word & SLOT_LOCKED)) {
            slot_back_off(round);
            word = atomic_load(shared);
        } else if (LIKELY(atomic_compare_exchange_strong(shared, &word,
                                                         (word | set | SLOT_LOCKED) & ~clear))) {
            locked->word = word;
            return true;
        }
    }
    return false;
}

/* A lock mode says what the holder means to do with the timer's pending firing: perhaps keep it,
 * drop it, or move it to a new deadline. Once the firing is due, the queue waits for a holder that
 * may keep it, since the firing must keep its place in the order. The tick thread passes over a
 * slot that is locked in another mode. */
enum lock_mode { LOCK_TO_KEEP, LOCK_TO_DROP, LOCK_TO_MOVE };

/* Locks the timer `id`, or returns false if it has been freed. LOCK_TO_MOVE also does the work of
 * slot_begin_move. */
HOT bool slot_lock(struct locked_slot *locked, struct slot *slot, uint64_t id,
                   enum lock_mode mode) {
    *locked = (struct locked_slot){.slot = slot, .index = id_index(id)};
    return slot_lock_if(locked, GENERATION_MASK | SLOT_LIVE, (id & GENERATION_MASK) | SLOT_LIVE,
                        mode == LOCK_TO_KEEP ? SLOT_KEEPING : 0,
                        mode == LOCK_TO_MOVE ? SLOT_EXACT : 0);
}

/* Locks a free slot that the caller owns, ready to be armed. The slot shows as live while it is
 * locked, so that a stop waits to see whether a timer starts in it. */
HOT void slot_lock_free(struct locked_slot *locked, struct slot *slot, uint32_t index) {
    *locked = (struct locked_slot){.slot = slot, .index = index};
    slot_lock_if(locked, 0, 0, SLOT_LIVE, SLOT_EXACT);
}

/* The release store publishes the slot, and all that the caller wrote, to the next thread that
 * loads the word. */
HOT void slot_unlock(const struct locked_slot *locked) {
    atomic_store_explicit(&locked->slot->word, locked->word, memory_order_release);
}

/* Publishes the new word as slot_unlock does, but keeps the slot locked. */
HOT void slot_publish(const struct locked_slot *locked) {
    atomic_store_explicit(&locked->slot->word, locked->word | SLOT_LOCKED, memory_order_release);
}

/* Checks the sequence again once a claim has locked the slot, because a new arming can leave the
 * word as it was. If there was a new arming, unlocks the slot and returns false. */
HOT bool slot_confirm_claim(const struct locked_slot *locked, const struct entry *entry) {
    const bool is_same = slot_sequence(locked->slot, memory_order_relaxed) == entry->sequence;
    if (UNLIKELY(!is_same)) {
        slot_unlock(locked);
    }
    return is_same;
}

/* Locks the slot if it is pending for exactly the arming that `entry` names, or else returns
 * false. */
HOT bool slot_claim(struct locked_slot *locked, struct slot *slot, const struct entry *entry) {
    *locked = (struct locked_slot){.slot = slot, .index = entry_index(entry)};
    /* The load is relaxed, because the entry was published after its sequence was stored, and the
     * lock orders the second load, in slot_confirm_claim. */
    return slot_sequence(slot, memory_order_relaxed) == entry->sequence &&
           slot_lock_if(locked, SLOT_PENDING | SLOT_EXACT, SLOT_PENDING | SLOT_EXACT, 0, 0) &&
           slot_confirm_claim(locked, entry);
}

/* ---- Steps, each on a locked slot ---- */

/* The release store pairs with the acquire load in slot_peek. If that load sees the sequence of a
 * new arming, slot_peek also sees that SLOT_EXACT was cleared before the arming. */
HOT void slot_set_sequence(const struct locked_slot *locked, uint64_t callback, uint64_t sequence) {
    atomic_store_explicit(&locked->slot->callback_and_sequence,
                          callback << SEQUENCE_BITS | sequence, memory_order_release);
}

/* `callback` is a number from callbacks.h. The number is ignored if the timer has options, since
 * those hold the callback. */
HOT void slot_set_callback(const struct locked_slot *locked, uint32_t callback) {
    slot_set_sequence(locked, callback, slot_sequence(locked->slot, memory_order_relaxed));
}

/* Puts a new, idle timer in a free slot. `traits` are SLOT_ bits, and the route and queue bits of
 * an address. If the slot has an entry in another queue, that entry is of no use to the new timer
 * and is forgotten. */
HOT void slot_open(struct locked_slot *locked, void *arg, uint32_t traits) {
    locked->slot->arg = arg;
    if (UNLIKELY((locked->word ^ traits) & ADDRESS_QUEUE)) {
        locked->word &= GENERATION_MASK;
    }
    /* The mask clears only the queue bits, which `traits` sets again. It is there to tell the
     * compiler which bits a free slot lacks. */
    locked->word = (locked->word & (GENERATION_MASK | SLOT_ENTRY)) | SLOT_LIVE | traits;
}

/* Sets `trait`, which is SLOT_OPTIONS, SLOT_POSTED or SLOT_AWAITED. */
HOT void slot_mark(struct locked_slot *locked, uint32_t trait) {
    locked->word |= trait;
}

HOT void slot_clear_awaited(struct locked_slot *locked) {
    locked->word &= ~(uint64_t)SLOT_AWAITED;
}

/* Forgets the slot's entry. Returns true if the timer needs an exact entry, in which case the
 * caller must now queue slot_entry(). A timer needs none unless it is pending, is not running and
 * has a deadline. */
HOT bool slot_requeue(struct locked_slot *locked) {
    const bool wanted = (locked->word & (SLOT_PENDING | SLOT_RUNNING)) == SLOT_PENDING &&
                        locked->slot->deadline != TIME_NEVER;
    locked->word = (locked->word & ~(uint64_t)SLOT_ENTRY) | (wanted ? SLOT_QUEUED | SLOT_EXACT : 0);
    return wanted;
}

HOT int64_t slot_entry_offset(const struct locked_slot *locked) {
    return (int64_t)((locked->word & SLOT_ENTRY_OFFSET) >> ENTRY_OFFSET_SHIFT);
}

HOT int64_t entry_offset_between(int64_t from, int64_t to) {
    return (to >> ENTRY_OFFSET_UNIT_BITS) - (from >> ENTRY_OFFSET_UNIT_BITS);
}

/* Withdraws the slot's exact entry from use, before the timer is given a new deadline. The caller
 * must do this before it loads the `dispatched_until` that it passes to slot_arm:
 *
 *   resetting thread            driver
 *   clear EXACT                 raise `dispatched_until` past the entry
 *   load `dispatched_until`     load the word; if EXACT, hand the entry out
 *
 * So the resetting thread never relies on an entry that has been handed out. */
HOT void slot_begin_move(const struct locked_slot *locked) {
    if (slot_is(locked, SLOT_EXACT)) {
        atomic_store(&locked->slot->word, (locked->word | SLOT_LOCKED) & ~(uint64_t)SLOT_EXACT);
    }
}

/* Returns whether the entry that the slot already has can serve as the early entry of `arming`.
 * `offset` is how far that entry lies before the new deadline, in the units of
 * SLOT_ENTRY_OFFSET. */
HOT bool slot_entry_serves(const struct locked_slot *locked, const struct entry *arming,
                           int64_t offset, int64_t dispatched_until) {
    const struct entry old = slot_entry(locked);
    if (!slot_is(locked, SLOT_QUEUED) || arming->deadline <= dispatched_until ||
        (slot_is(locked, SLOT_EXACT) && old.deadline <= dispatched_until)) {
        return false;
    }
    return LIKELY(offset > 0 && slot_entry_offset(locked) < ENTRY_OFFSET_MOST) ||
           entry_before(&old, arming);
}

/* Does the work of slot_arm, and also stores `callback` as the number of the timer's callback. */
HOT bool slot_arm_as(struct locked_slot *locked, uint32_t callback, int64_t deadline,
                     uint64_t sequence, int64_t dispatched_until) {
    const int64_t offset =
        slot_entry_offset(locked) + entry_offset_between(locked->slot->deadline, deadline);
    const bool entry_serves =
        slot_entry_serves(locked, &(struct entry){deadline, sequence, 0}, offset, dispatched_until);
    locked->slot->deadline = deadline;
    slot_set_sequence(locked, callback, sequence);
    locked->word |= SLOT_PENDING;
    if (LIKELY(entry_serves)) {
        locked->word &= ~(uint64_t)(SLOT_EXACT | SLOT_ENTRY_OFFSET);
        locked->word |= (uint64_t)time_min(offset, ENTRY_OFFSET_MOST) << ENTRY_OFFSET_SHIFT;
        return false;
    }
    return slot_requeue(locked);
}

/* Makes the timer pending for `deadline`. Returns true if the caller must now queue slot_entry().
 * Entries with deadlines up to `dispatched_until` may have been handed out, so an exact entry that
 * old is not reused. A new deadline that early always gets a new entry, which keeps its order with
 * others by going through the inbox. */
HOT bool slot_arm(struct locked_slot *locked, int64_t deadline, uint64_t sequence,
                  int64_t dispatched_until) {
    return slot_arm_as(locked, slot_callback_number(locked->slot), deadline, sequence,
                       dispatched_until);
}

/* Makes the timer pending for `deadline` without providing an entry. The caller must go on to call
 * slot_requeue or slot_bypass_queue. */
HOT void slot_arm_unqueued(struct locked_slot *locked, int64_t deadline, uint64_t sequence) {
    locked->slot->deadline = deadline;
    slot_set_sequence(locked, slot_callback_number(locked->slot), sequence);
    locked->word |= SLOT_PENDING;
}

/* Forgets the slot's entry, as slot_requeue does. Returns true if the timer is pending and not
 * running, in which case the caller must take slot_entry() straight to the pool. */
HOT bool slot_bypass_queue(struct locked_slot *locked) {
    const bool wanted = (locked->word & (SLOT_PENDING | SLOT_RUNNING)) == SLOT_PENDING;
    locked->word = (locked->word & ~(uint64_t)SLOT_ENTRY) | (wanted ? SLOT_EXACT : 0);
    return wanted;
}

HOT void slot_supersede(struct locked_slot *locked) {
    locked->word &= ~(uint64_t)(SLOT_CURRENT | SLOT_POSTED);
}

HOT void slot_disarm(struct locked_slot *locked) {
    locked->word &= ~(uint64_t)SLOT_PENDING;
}

/* Marks the timer as running its callback, or its release if it is not pending. A firing uses the
 * slot's entry up, while a release leaves the entry for the slot's next timer. */
HOT void slot_begin_run(struct locked_slot *locked) {
    if (slot_is(locked, SLOT_PENDING)) {
        locked->word &= ~(uint64_t)(SLOT_PENDING | SLOT_POSTED | SLOT_ENTRY);
        locked->word |= SLOT_CURRENT;
    }
    locked->word |= SLOT_RUNNING;
}

HOT void slot_end_run(struct locked_slot *locked) {
    locked->word &= ~(uint64_t)SLOT_RUNNING;
}

HOT void slot_end(struct locked_slot *locked, tick_end why) {
    locked->word |= ((uint32_t)why + 1) << END_SHIFT;
}

HOT uint64_t word_freed(uint64_t word) {
    return (word & (GENERATION_MASK | ADDRESS_QUEUE | SLOT_ENTRY)) + ONE_GENERATION;
}

/* Frees the slot, which moves on to its next generation. Returns false if the generations have run
 * out, in which case the slot is abandoned and must never be used again. */
HOT bool slot_free(struct locked_slot *locked) {
    locked->word = word_freed(locked->word);
    return locked->word >= ONE_GENERATION;
}

/* ---- Shortcuts ----
 *
 * Each shortcut handles a common case with one try and no waiting. Its first load is relaxed, since
 * the compare-and-swap confirms the value, and after a failure the caller runs the general code. */

/* Does the work of slot_lock_free, or returns false if another thread has locked the slot to judge
 * its entry. */
HOT bool slot_try_lock_free(struct locked_slot *locked, struct slot *slot, uint32_t index) {
    uint64_t word =
        atomic_load_explicit(&slot->word, memory_order_relaxed) & ~(uint64_t)SLOT_LOCKED;
    *locked = (struct locked_slot){slot, word, index};
    return atomic_compare_exchange_strong(&slot->word, &word,
                                          (word | SLOT_LOCKED | SLOT_LIVE) & ~(uint64_t)SLOT_EXACT);
}

/* Does the work of slot_claim, but also returns false if the slot is locked or has options or
 * links. */
HOT bool slot_try_claim(struct locked_slot *locked, struct slot *slot, const struct entry *entry) {
    const uint32_t mask = SLOT_LOCKED | SLOT_PENDING | SLOT_EXACT | SLOT_OPTIONS | SLOT_LINKED;
    uint64_t word = atomic_load_explicit(&slot->word, memory_order_relaxed);
    *locked = (struct locked_slot){slot, word, entry_index(entry)};
    return ((uint32_t)word & mask) == (SLOT_PENDING | SLOT_EXACT) &&
           slot_sequence(slot, memory_order_relaxed) == entry->sequence &&
           atomic_compare_exchange_strong(&slot->word, &word, word | SLOT_LOCKED) &&
           slot_confirm_claim(locked, entry);
}

/* Ends and frees the timer `id` in one step, if its bits under `mask` equal `wanted`. Returns false
 * if they do not, or if the timer is locked, is awaited, counts toward max_posts or has the slot's
 * last generation. */
HOT bool slot_try_free(struct slot *slot, uint64_t id, uint32_t mask, uint32_t wanted) {
    uint64_t word = atomic_load_explicit(&slot->word, memory_order_relaxed);
    mask |= SLOT_LOCKED | SLOT_AWAITED | SLOT_CAPPED_POST;
    return LIKELY(word_matches(word, id, mask, wanted) && word < GENERATION_MASK &&
                  atomic_compare_exchange_strong(&slot->word, &word, word_freed(word)));
}

/* Cancels the timer `id` and marks its release as running, in one step. Returns false unless the
 * timer is pending, has a release, and has none of the other bits in `mask`. */
HOT bool slot_try_begin_release(struct slot *slot, uint64_t id) {
    const uint32_t mask = SLOT_LOCKED | SLOT_PENDING | SLOT_RUNNING | SLOT_RELEASE | SLOT_OPTIONS |
                          SLOT_LINKED | SLOT_CURRENT | SLOT_CAPPED_POST;
    const uint32_t flipped = SLOT_PENDING | SLOT_RUNNING | (TICK_END_CANCELLED + 1) << END_SHIFT;
    uint64_t word = atomic_load_explicit(&slot->word, memory_order_relaxed);
    return word_matches(word, id, mask, SLOT_PENDING | SLOT_RELEASE) &&
           atomic_compare_exchange_strong(&slot->word, &word, word ^ flipped);
}

/* ---- For a timer's descendants ---- */

/* Returns whether the timer in a live slot has ended. Waits while the slot is locked by a thread
 * that may be ending the timer. That thread has already checked for a stop, so its reason for the
 * end must win over a stop that has come since. */
static inline bool slot_has_ended(const struct slot *slot) {
    uint64_t word = atomic_load(&slot->word);
    for (uint32_t round = 0; (word & (SLOT_LOCKED | SLOT_KEEPING | SLOT_ENDED)) == SLOT_LOCKED;
         round++) {
        park_backoff(round);
        word = atomic_load(&slot->word);
    }
    return (word & SLOT_ENDED) != 0;
}

/* ---- For the table, on a free slot that no thread owns ---- */

/* Makes `id` the id of the slot's next timer. The store has release order, because a
 * tick_cancel_wait that learns from this word that its timer is gone must also see what the timer's
 * callback and release did. */
static inline void slot_restart(struct slot *slot, uint64_t id) {
    atomic_store_explicit(&slot->word, id & GENERATION_MASK, memory_order_release);
}

/* Zeroes the word, after which nobody locks the slot. Returns the generation that slot_restart must
 * be given, at the least, when the slot is used again. */
uint64_t slot_wipe(struct slot *slot);

/* ---- For the thread that holds the queues' lock ---- */

enum entry_status {
    ENTRY_STALE, /* The entry can no longer fire: drop it. */
    ENTRY_LIVE,  /* The entry is still needed: keep it. */
    /* The entry was early, and has been rewritten as exact: put it in its new place. */
    ENTRY_REQUEUED,
    /* The slot is under LOCK_TO_KEEP: keep the entry, and ask again before taking a later one. */
    ENTRY_HELD,
    ENTRY_BUSY, /* Another thread is changing the slot: keep the entry, and ask again. */
};

/* Judges an entry without locking its slot, and stores the slot's word in *word. That is possible
 * only if the slot has SLOT_EXACT. Returns ENTRY_BUSY if it cannot tell. */
HOT enum entry_status slot_peek(const struct slot *slot, const struct entry *entry,
                                uint64_t *word) {
    /* The sequence is loaded before the word. So if the sequence has moved on and the word is
     * exact, the word describes a newer entry than this one. */
    const uint64_t sequence = slot_sequence(slot, memory_order_acquire);
    *word = atomic_load(&slot->word);
    if ((*word & SLOT_EXACT) && sequence != entry->sequence) {
        return ENTRY_STALE;
    }
    return (*word & SLOT_EXACT) && (*word & SLOT_PENDING) ? ENTRY_LIVE : ENTRY_BUSY;
}

enum entry_status slot_inspect_slowly(struct slot *slot, struct entry *entry, bool keep_early);

/* Judges a queued entry without waiting. An early entry is rewritten as exact, unless
 * `keep_early`. */
HOT enum entry_status slot_inspect(struct slot *slot, struct entry *entry, bool keep_early) {
    uint64_t word = 0;
    const enum entry_status status = slot_peek(slot, entry, &word);
    return status != ENTRY_BUSY ? status : slot_inspect_slowly(slot, entry, keep_early);
}

/* Serves a queue that has lost every entry from `lost` on (see recovery.h). Returns true if the
 * slot relied on such an entry, in which case the caller must queue *entry in its place. Waits for
 * the slot's lock. */
bool slot_recover(struct slot *slot, uint32_t index, enum queue_id queue, const struct entry *lost,
                  struct entry *entry);

#endif
