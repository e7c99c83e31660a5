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
 * Beside the state, the word describes the slot's entry, which outlasts timers:
 *
 *   neither bit    no entry counts
 *   QUEUED+EXACT   one with the slot's deadline and sequence is queued, or was handed out
 *   QUEUED         an earlier one is queued, and whoever meets it queues an exact one
 *   EXACT          an exact one went straight to the pool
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
    SLOT_LIVE = 1 << 1, /* Not free. */
    SLOT_PENDING = 1 << 2,
    SLOT_RUNNING = 1 << 3,
    /* No reset, disarm or cancel has come since the timer last fired, or since it was posted. */
    SLOT_CURRENT = 1 << 4,
    SLOT_REUSABLE = 1 << 5,
    SLOT_OPTIONS = 1 << 6, /* Its `struct options` is in use. */
    SLOT_RELEASE = 1 << 7, /* It has a release. */
    SLOT_LINKED = 1 << 8,  /* It is a group or has a parent: its `struct links` is in use. */
    SLOT_AWAITED = 1 << 9, /* A thread may be waiting for it: see waiters.h. */
    SLOT_QUEUED = 1 << 10,
    SLOT_EXACT = 1 << 11,
    SLOT_KEEPING = 1 << 12,     /* With LOCKED: the holder may leave the pending firing as it is. */
    SLOT_POSTED = 1 << 13,      /* Its pending firing comes from a post or a trigger. */
    SLOT_CAPPED_POST = 1 << 14, /* It counts toward max_posts. */

    END_SHIFT = 15, /* These two bits are 0, or 1 + the tick_end with which the timer ended. */
    SLOT_ENDED = 3 << END_SHIFT,
    /* These bits say how far the entry lies before the deadline, in units of 67 ms. The largest
     * value stands for any greater distance too. */
    ENTRY_OFFSET_SHIFT = 17,
    ENTRY_OFFSET_MOST = (1 << (ROUTE_SHIFT - ENTRY_OFFSET_SHIFT)) - 1,
    ENTRY_OFFSET_UNIT_BITS = 26,
    SLOT_ENTRY_OFFSET = ENTRY_OFFSET_MOST << ENTRY_OFFSET_SHIFT,
    SLOT_ENTRY = SLOT_QUEUED | SLOT_EXACT | SLOT_ENTRY_OFFSET,
    /* Above these come ADDRESS_ROUTE and ADDRESS_QUEUE. The queue is the entry's, so it stays. */
};

/* A word is the generation above the state, and a timer's id the generation above the index. */
enum { GENERATION_SHIFT = 32, SEQUENCE_BITS = WORD_BITS - CALLBACK_BITS };
#define ONE_GENERATION (UINT64_C(1) << GENERATION_SHIFT)
#define GENERATION_MASK (~(ONE_GENERATION - 1))
#define SEQUENCE_MASK ((UINT64_C(1) << SEQUENCE_BITS) - 1)

/* Free when zeroed. */
struct slot {
    _Atomic uint64_t word;
    _Atomic uint64_t callback_and_sequence; /* Written under LOCKED; read anywhere. */
    int64_t deadline; /* Guarded by LOCKED, as is the next. Includes jitter and leeway. */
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

/* Whether the word has the generation of `id`, and of the bits `mask` just `wanted`. */
HOT bool word_matches(uint64_t word, uint64_t id, uint32_t mask, uint32_t wanted) {
    return (word & (GENERATION_MASK | mask)) == ((id & GENERATION_MASK) | wanted);
}

HOT enum queue_id state_queue(uint32_t state) {
    return (enum queue_id)(state >> QUEUE_SHIFT);
}

/* Whether these are the bits of a post that has not run and has no parent, which outlives a finish.
 */
HOT bool state_is_waiting_post(uint32_t state) {
    const uint32_t post = SLOT_PENDING | SLOT_POSTED | SLOT_CURRENT;
    return (state & (post | SLOT_LINKED)) == post;
}

/* The timer's SLOT_ bits, or 0 once it is freed. */
HOT uint32_t slot_state(const struct slot *slot, uint64_t id) {
    const uint64_t word = atomic_load(&slot->word);
    return word_matches(word, id, SLOT_LIVE, SLOT_LIVE) ? (uint32_t)word : 0;
}

/* The id of the slot's timer, or of its next one if it is free. */
HOT uint64_t slot_id(const struct slot *slot, uint32_t index) {
    return (atomic_load(&slot->word) & GENERATION_MASK) | index;
}

/* Whether it has any of these bits, whatever its generation. */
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

/* For an entry that has been handed out: whether it can never be claimed. */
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

/* One round of waiting for a slot that another thread has locked. */
void slot_back_off(uint32_t round);

/* Locks the slot once `(word & mask) == wanted`, meanwhile flipping the bits `set` on and `clear`
 * off, or returns false as soon as that does not hold. Sequentially consistent: the holder then
 * loads the core's state and the queue's `dispatched_until`, whose writers then load this word. */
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

/* What the holder means to do with a pending firing. Once that is due, the queue waits for a holder
 * that may keep it, since that firing must keep its place in the order, and passes over any other.
 */
enum lock_mode { LOCK_TO_KEEP, LOCK_TO_DROP, LOCK_TO_MOVE };

/* Locks the timer `id`, unless it has been freed. LOCK_TO_MOVE does slot_begin_move's work too. */
HOT bool slot_lock(struct locked_slot *locked, struct slot *slot, uint64_t id,
                   enum lock_mode mode) {
    *locked = (struct locked_slot){.slot = slot, .index = id_index(id)};
    return slot_lock_if(locked, GENERATION_MASK | SLOT_LIVE, (id & GENERATION_MASK) | SLOT_LIVE,
                        mode == LOCK_TO_KEEP ? SLOT_KEEPING : 0,
                        mode == LOCK_TO_MOVE ? SLOT_EXACT : 0);
}

/* Locks a free slot that the caller owns, ready to be armed. It shows as live meanwhile, so that a
 * stop waits to see what becomes of it. */
HOT void slot_lock_free(struct locked_slot *locked, struct slot *slot, uint32_t index) {
    *locked = (struct locked_slot){.slot = slot, .index = index};
    slot_lock_if(locked, 0, 0, SLOT_LIVE, SLOT_EXACT);
}

/* Release: publishes the slot, and all that the caller wrote, to the next to load the word. */
HOT void slot_unlock(const struct locked_slot *locked) {
    atomic_store_explicit(&locked->slot->word, locked->word, memory_order_release);
}

/* The same, but keeps the lock. */
HOT void slot_publish(const struct locked_slot *locked) {
    atomic_store_explicit(&locked->slot->word, locked->word | SLOT_LOCKED, memory_order_release);
}

/* A new arming can leave the word as it was, so a claim looks again, and unlocks if there was one.
 */
HOT bool slot_confirm_claim(const struct locked_slot *locked, const struct entry *entry) {
    const bool is_same = slot_sequence(locked->slot, memory_order_relaxed) == entry->sequence;
    if (UNLIKELY(!is_same)) {
        slot_unlock(locked);
    }
    return is_same;
}

/* Locks the slot if it is pending for just the arming that `entry` names. */
HOT bool slot_claim(struct locked_slot *locked, struct slot *slot, const struct entry *entry) {
    *locked = (struct locked_slot){.slot = slot, .index = entry_index(entry)};
    /* Relaxed: the entry was published after its sequence, and the lock orders the second load. */
    return slot_sequence(slot, memory_order_relaxed) == entry->sequence &&
           slot_lock_if(locked, SLOT_PENDING | SLOT_EXACT, SLOT_PENDING | SLOT_EXACT, 0, 0) &&
           slot_confirm_claim(locked, entry);
}

/* ---- Steps, each on a locked slot ---- */

/* Release: slot_inspect, if it sees a mover's sequence, sees that EXACT was cleared before. */
HOT void slot_set_sequence(const struct locked_slot *locked, uint64_t callback, uint64_t sequence) {
    atomic_store_explicit(&locked->slot->callback_and_sequence,
                          callback << SEQUENCE_BITS | sequence, memory_order_release);
}

/* `callback` is a number, and of no account if the options hold the callback. */
HOT void slot_set_callback(const struct locked_slot *locked, uint32_t callback) {
    slot_set_sequence(locked, callback, slot_sequence(locked->slot, memory_order_relaxed));
}

/* `traits` are SLOT_ bits and an address. An entry in another queue is of no use to the new timer.
 */
HOT void slot_open(struct locked_slot *locked, void *arg, uint32_t traits) {
    locked->slot->arg = arg;
    if (UNLIKELY((locked->word ^ traits) & ADDRESS_QUEUE)) {
        locked->word &= GENERATION_MASK;
    }
    /* The mask changes nothing else, but tells the compiler what a free slot lacks. */
    locked->word = (locked->word & (GENERATION_MASK | SLOT_ENTRY)) | SLOT_LIVE | traits;
}

/* Sets SLOT_OPTIONS, SLOT_POSTED or SLOT_AWAITED. */
HOT void slot_mark(struct locked_slot *locked, uint32_t trait) {
    locked->word |= trait;
}

HOT void slot_clear_awaited(struct locked_slot *locked) {
    locked->word &= ~(uint64_t)SLOT_AWAITED;
}

/* Makes the entry exact. True if the caller must now queue slot_entry(). */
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

/* Withdraws an exact entry from use. Comes before the load of what slot_arm is given:
 *
 *   mover                       tick thread
 *   clear EXACT                 raise `dispatched_until` past the entry
 *   load `dispatched_until`     load the word; if EXACT, hand the entry out
 *
 * So a mover never counts on an entry that has been handed out. */
HOT void slot_begin_move(const struct locked_slot *locked) {
    if (slot_is(locked, SLOT_EXACT)) {
        atomic_store(&locked->slot->word, (locked->word | SLOT_LOCKED) & ~(uint64_t)SLOT_EXACT);
    }
}

/* Whether the slot's entry, which lies `offset` before the new arming, can serve that. */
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

/* slot_arm, which also gives a new timer its callback's number. */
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

/* Makes it pending for `deadline`. True if the caller must now queue slot_entry(). Entries up to
 * `dispatched_until` may have been handed out, and a deadline up to it takes its turn through the
 * inbox. */
HOT bool slot_arm(struct locked_slot *locked, int64_t deadline, uint64_t sequence,
                  int64_t dispatched_until) {
    return slot_arm_as(locked, slot_callback_number(locked->slot), deadline, sequence,
                       dispatched_until);
}

/* Makes it pending for `deadline` with no entry. slot_requeue or slot_bypass_queue must follow. */
HOT void slot_arm_unqueued(struct locked_slot *locked, int64_t deadline, uint64_t sequence) {
    locked->slot->deadline = deadline;
    slot_set_sequence(locked, slot_callback_number(locked->slot), sequence);
    locked->word |= SLOT_PENDING;
}

/* Like slot_requeue, but the caller must take slot_entry() straight to the pool. */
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

/* A firing uses the entry up; a release leaves it for the slot's next timer. */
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

/* False if the generations have run out, and the slot must never be used again. */
HOT bool slot_free(struct locked_slot *locked) {
    locked->word = word_freed(locked->word);
    return locked->word >= ONE_GENERATION;
}

/* ---- Shortcuts ---- The common cases, each with one try and no waiting. The first load is
 * relaxed, since the compare-and-swap confirms it and a failure falls to the general code. */

/* slot_lock_free, unless somebody is looking at the slot. */
HOT bool slot_try_lock_free(struct locked_slot *locked, struct slot *slot, uint32_t index) {
    uint64_t word =
        atomic_load_explicit(&slot->word, memory_order_relaxed) & ~(uint64_t)SLOT_LOCKED;
    *locked = (struct locked_slot){slot, word, index};
    return atomic_compare_exchange_strong(&slot->word, &word,
                                          (word | SLOT_LOCKED | SLOT_LIVE) & ~(uint64_t)SLOT_EXACT);
}

/* slot_claim, unless the slot is locked or has options or links. */
HOT bool slot_try_claim(struct locked_slot *locked, struct slot *slot, const struct entry *entry) {
    const uint32_t mask = SLOT_LOCKED | SLOT_PENDING | SLOT_EXACT | SLOT_OPTIONS | SLOT_LINKED;
    uint64_t word = atomic_load_explicit(&slot->word, memory_order_relaxed);
    *locked = (struct locked_slot){slot, word, entry_index(entry)};
    return ((uint32_t)word & mask) == (SLOT_PENDING | SLOT_EXACT) &&
           slot_sequence(slot, memory_order_relaxed) == entry->sequence &&
           atomic_compare_exchange_strong(&slot->word, &word, word | SLOT_LOCKED) &&
           slot_confirm_claim(locked, entry);
}

/* Ends and frees the timer `id` in one step, if of the bits `mask` it has just `wanted`, and it is
 * not locked, awaited, counted toward max_posts or the slot's last. */
HOT bool slot_try_free(struct slot *slot, uint64_t id, uint32_t mask, uint32_t wanted) {
    uint64_t word = atomic_load_explicit(&slot->word, memory_order_relaxed);
    mask |= SLOT_LOCKED | SLOT_AWAITED | SLOT_CAPPED_POST;
    return LIKELY(word_matches(word, id, mask, wanted) && word < GENERATION_MASK &&
                  atomic_compare_exchange_strong(&slot->word, &word, word_freed(word)));
}

/* Cancels the timer `id` and begins the run of its release in one step, if it is just pending, has
 * a release, and has no options or links. */
HOT bool slot_try_begin_release(struct slot *slot, uint64_t id) {
    const uint32_t mask = SLOT_LOCKED | SLOT_PENDING | SLOT_RUNNING | SLOT_RELEASE | SLOT_OPTIONS |
                          SLOT_LINKED | SLOT_CURRENT | SLOT_CAPPED_POST;
    const uint32_t flipped = SLOT_PENDING | SLOT_RUNNING | (TICK_END_CANCELLED + 1) << END_SHIFT;
    uint64_t word = atomic_load_explicit(&slot->word, memory_order_relaxed);
    return word_matches(word, id, mask, SLOT_PENDING | SLOT_RELEASE) &&
           atomic_compare_exchange_strong(&slot->word, &word, word ^ flipped);
}

/* ---- For a timer's descendants ---- */

/* Whether a live slot's timer has ended. Waits for a holder that may be ending it: that one has
 * looked for a stop already, so its reason must stand against one that has come since. */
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

/* Makes `id` the slot's next timer. Release: a tick_cancel_wait that learns from this word that its
 * timer is gone must also see what the callback and the release did. */
static inline void slot_restart(struct slot *slot, uint64_t id) {
    atomic_store_explicit(&slot->word, id & GENERATION_MASK, memory_order_release);
}

/* Zeroes the word, after which nobody locks the slot, and returns what slot_restart must get. */
uint64_t slot_wipe(struct slot *slot);

/* ---- For whoever holds the queues ---- */

enum entry_status {
    ENTRY_STALE,    /* Drop it. */
    ENTRY_LIVE,     /* Keep it. */
    ENTRY_REQUEUED, /* It was early, and has been rewritten as exact: put it in its new place. */
    ENTRY_HELD,     /* The slot is under LOCK_TO_KEEP: keep it, and ask again before passing on. */
    ENTRY_BUSY,     /* The slot is changing: keep it, and ask again. */
};

/* Judges an entry by looking alone, which takes an exact slot. Otherwise returns ENTRY_BUSY. */
HOT enum entry_status slot_peek(const struct slot *slot, const struct entry *entry,
                                uint64_t *word) {
    /* In this order: if the word is exact after the sequence has moved on, a newer entry exists. */
    const uint64_t sequence = slot_sequence(slot, memory_order_acquire);
    *word = atomic_load(&slot->word);
    if ((*word & SLOT_EXACT) && sequence != entry->sequence) {
        return ENTRY_STALE;
    }
    return (*word & SLOT_EXACT) && (*word & SLOT_PENDING) ? ENTRY_LIVE : ENTRY_BUSY;
}

enum entry_status slot_inspect_slowly(struct slot *slot, struct entry *entry, bool keep_early);

/* Judges a queued entry without waiting. An early one is requeued, unless `keep_early`. */
HOT enum entry_status slot_inspect(struct slot *slot, struct entry *entry, bool keep_early) {
    uint64_t word = 0;
    const enum entry_status status = slot_peek(slot, entry, &word);
    return status != ENTRY_BUSY ? status : slot_inspect_slowly(slot, entry, keep_early);
}

/* For a queue that has lost every entry from `lost` on: true if *entry must be queued there in
 * their stead. Waits for the lock. */
bool slot_recover(struct slot *slot, uint32_t index, enum queue_id queue, const struct entry *lost,
                  struct entry *entry);

#endif
