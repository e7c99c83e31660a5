/* The state machine's steps for hints that are not exact. */
#include "timer/slot.h"

/* Superseded hints must not pass for the early one: each would refile the slot, and cost its next
 * armings a series of new hints. */
static bool may_be_the_early_hint(const struct hold *hold, const struct hint *hint) {
    const int64_t lead = word_lead(hold->word);
    const int64_t distance =
        (hold->slot->deadline >> LEAD_UNIT_BITS) - (hint->deadline >> LEAD_UNIT_BITS);
    return time_min(distance, LEAD_MOST) == lead;
}

static enum verdict inspect_locked(struct hold *hold, struct hint *hint, bool keep_early) {
    if (!may_be_the_early_hint(hold, hint)) {
        return HINT_DEAD;
    }
    if (keep_early && slot_is(hold, SLOT_PENDING)) {
        return HINT_LIVE;
    }
    if (!slot_refile(hold)) {
        return HINT_DEAD;
    }
    *hint = slot_hint(hold);
    return HINT_REFILED;
}

enum verdict slot_inspect_slowly(struct slot *slot, struct hint *hint, bool keep_early) {
    uint64_t word = 0;
    do {
        const enum verdict verdict = slot_glance(slot, hint, &word);
        if (verdict != HINT_BUSY) {
            return verdict;
        }
        if (word & SLOT_LOCKED) {
            return word & SLOT_KEEPING ? HINT_HELD : HINT_BUSY;
        }
        if (!(word & SLOT_FILED)) {
            return HINT_DEAD;
        }
    } while (!atomic_compare_exchange_strong(&slot->word, &word, word | SLOT_LOCKED));
    struct hold hold = {slot, word, hint_index(hint)};
    const enum verdict verdict = inspect_locked(&hold, hint, keep_early);
    slot_unlock(&hold);
    return verdict;
}

bool slot_recover(struct slot *slot, uint32_t index, const struct hint *lost, struct hint *hint) {
    struct hold hold = {.slot = slot, .index = index};
    uint64_t word = 0;
    for (uint32_t round = 0; (word = atomic_load(&slot->word)) & SLOT_LOCKED; round++) {
        park_backoff(round); /* Its holder may be about to file it. */
    }
    if (!(word & SLOT_FILED) || !slot_lock_if(&hold, 0, 0, 0, 0)) {
        return false;
    }
    *hint = slot_hint(&hold);
    const bool handed_out = slot_is(&hold, SLOT_EXACT) && hint_before(hint, lost);
    const bool wanted = !handed_out && slot_refile(&hold);
    slot_unlock(&hold);
    return wanted;
}
