/* Maintenance is the work that cancelling and resetting put off. The driver does it a slice at a
 * time. A thread that makes garbage faster than the driver clears it assists, by doing slices
 * inside its own calls. */
#ifndef TIMER_CORE_MAINTENANCE_H
#define TIMER_CORE_MAINTENANCE_H

#include "timer/core/core.h"

/* Returns the number of entries above which the queues are compacted. */
static inline size_t maintenance_entry_limit(const struct core *core) {
    return TOLERATED_GARBAGE + GARBAGE_PER_TIMER * table_used(&core->table);
}

void maintenance_init(struct maintenance *maintenance);

/* Does a slice of each kind of maintenance that is over its bound. A thread calls this after it has
 * made ENTRIES_PER_ASSIST entries, so that its inbox always has room, and after it has given slots
 * back. The thread must have no slot locked. */
void maintenance_assist(struct core *core, struct local *local);

/* Assists for the last time, on a thread that is exiting. The thread's inbox is always emptied, and
 * afterwards the queues do not refer to it. */
void maintenance_assist_last(struct core *core, struct local *local);

/* Wakes the driver if a trim should be planned. A thread calls this when it may have freed pages
 * without freeing a slot, since no assist would then notice the waste. */
void maintenance_notice(struct core *core);

/* Opens buckets ahead, compacts and trims, as far as the time calls for and `budget` allows.
 * Compacting and trimming also keep to the time that is left before the next deadline. Returns what
 * is left of the budget. Only the driver calls this function. */
int64_t maintenance_run(struct core *core, struct instant at, int64_t budget);

static inline bool maintenance_is_under_way(const struct maintenance *maintenance) {
    return atomic_load_explicit(&maintenance->compacting, memory_order_relaxed) ||
           atomic_load_explicit(&maintenance->trimming, memory_order_relaxed);
}

/* Returns when the driver should next call maintenance_run. The caller holds the queues' lock. */
int64_t maintenance_next_locked(const struct core *core);

#endif
