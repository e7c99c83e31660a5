/* Maintenance: the work that cancelling and resetting put off, and its bounds. The driver does it a
 * slice at a time. Whoever makes garbage faster than that does slices too. */
#ifndef TIMER_CORE_MAINTENANCE_H
#define TIMER_CORE_MAINTENANCE_H

#include "timer/core/core.h"

/* A thread helps after making this many entries, so its inbox always has room. */
enum { ENTRIES_PER_ASSIST = INBOX_ENTRIES / 2 };

/* With more entries than this, the queues are compacted. */
static inline size_t maintenance_entry_limit(const struct core *core) {
    return TOLERATED_GARBAGE + GARBAGE_PER_TIMER * table_used(&core->table);
}

void maintenance_init(struct maintenance *maintenance);

/* Does a slice of whatever is over its bound. For a thread that has made entries or given slots
 * back, and has no slot locked. */
void maintenance_assist(struct core *core, struct local *local);

/* The same for a thread that is exiting. Afterwards the queues do not refer to its inbox. */
void maintenance_assist_last(struct core *core, struct local *local);

/* For a thread that has freed pages but no slot: sees to it that the driver knows of the waste. */
void maintenance_notice(struct core *core);

/* For the driver: opens buckets ahead, compacts and trims, as far as the time calls for and
 * `budget` allows. Returns what is left of that. */
int64_t maintenance_run(struct core *core, struct instant at, int64_t budget);

static inline bool maintenance_is_under_way(const struct maintenance *maintenance) {
    return atomic_load_explicit(&maintenance->compacting, memory_order_relaxed) ||
           atomic_load_explicit(&maintenance->trimming, memory_order_relaxed);
}

/* When the driver's next slice is wanted. Needs the queues' lock. */
int64_t maintenance_next_locked(const struct core *core);

#endif
