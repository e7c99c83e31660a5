/* The state machine's rarer steps: wiping a slot, and judging entries that are not exact. */
#include "timer/slot/slot.h"

/* The first round of waiting is long. Threads that share a slot, such as a common parent, then each
 * take the slot many times in a row, instead of moving its cache line for every change. */
COLD void slot_back_off(uint32_t round) {
    for (uint32_t spin = 0; round == 0 && spin < SLOT_SPINS; spin++) {
        cpu_relax();
    }
    park_backoff(round);
}

/* The slot is free and no thread owns it, so only a thread that meets the slot's entry in a queue
 * can lock it. That happens only if the word says that the slot has an entry. */
uint64_t slot_wipe(struct slot *slot) {
    struct locked_slot locked = {.slot = slot, .word = atomic_load(&slot->word)};
    if (slot_is(&locked, SLOT_QUEUED | SLOT_LOCKED)) {
        slot_lock_if(&locked, 0, 0, 0, 0);
    }
    slot_restart(slot, 0);
    return locked.word & GENERATION_MASK;
}

/* Returns whether `entry` lies where the word says that the slot's early entry lies. An entry from
 * an older arming must not be mistaken for the early one: each such entry would requeue the slot,
 * and the slot's next armings would then need a series of new entries. */
static bool may_be_the_early_entry(const struct locked_slot *locked, const struct entry *entry) {
    const int64_t offset = entry_offset_between(entry->deadline, locked->slot->deadline);
    return entry_queue(entry) == slot_queue(locked) &&
           time_min(offset, ENTRY_OFFSET_MOST) == slot_entry_offset(locked);
}

static enum entry_status slot_inspect_locked(struct locked_slot *locked, struct entry *entry,
                                             bool keep_early) {
    if (!may_be_the_early_entry(locked, entry)) {
        return ENTRY_STALE;
    }
    if (keep_early && slot_is(locked, SLOT_PENDING)) {
        return ENTRY_LIVE;
    }
    if (!slot_requeue(locked)) {
        return ENTRY_STALE;
    }
    *entry = slot_entry(locked);
    return ENTRY_REQUEUED;
}

enum entry_status slot_inspect_slowly(struct slot *slot, struct entry *entry, bool keep_early) {
    uint64_t word = 0;
    do {
        const enum entry_status status = slot_peek(slot, entry, &word);
        if (status != ENTRY_BUSY) {
            return status;
        }
        if (word & SLOT_LOCKED) {
            return word & SLOT_KEEPING ? ENTRY_HELD : ENTRY_BUSY;
        }
        if (!(word & SLOT_QUEUED)) {
            return ENTRY_STALE;
        }
    } while (!atomic_compare_exchange_strong(&slot->word, &word, word | SLOT_LOCKED));
    struct locked_slot locked = {slot, word, entry_index(entry)};
    const enum entry_status status = slot_inspect_locked(&locked, entry, keep_early);
    slot_unlock(&locked);
    return status;
}

bool slot_recover(struct slot *slot, uint32_t index, enum queue_id queue, const struct entry *lost,
                  struct entry *entry) {
    struct locked_slot locked = {.slot = slot, .index = index};
    for (uint32_t round = 0; slot_has(slot, SLOT_LOCKED); round++) {
        /* The thread that holds the slot may be about to queue an entry for it. */
        park_backoff(round);
    }
    if (!slot_lock_if(&locked, SLOT_QUEUED | ADDRESS_QUEUE,
                      SLOT_QUEUED | address_of(ROUTE_POOL, queue), 0, 0)) {
        return false;
    }
    *entry = slot_entry(&locked);
    const bool handed_out = slot_is(&locked, SLOT_EXACT) && entry_before(entry, lost);
    const bool wanted = !handed_out && slot_requeue(&locked);
    slot_unlock(&locked);
    return wanted;
}
