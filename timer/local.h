/* What each thread keeps for itself in a service, so that arming writes no shared cache line. These
 * records belong to the service: a thread that exits leaves its own to the next one that comes. */
#ifndef TIMER_LOCAL_H
#define TIMER_LOCAL_H

#include "timer/inbox.h"
#include "timer/table.h"

enum {
    LOCAL_SLOTS = 256,
    LOCAL_SLOT_BATCH = LOCAL_SLOTS / 2,
    TIE_BLOCK = 1 << 14,
    KNOWN_SERVICES = 8,
    LATENESS_BUCKETS = sizeof((tick_stats){0}.lateness_buckets) / sizeof(uint64_t),
};

/* A thread's share of a figure. Only the sum over all threads means anything. */
enum counter {
    COUNT_SCHEDULED,
    COUNT_ENDED,
    COUNT_PENDING,
    COUNT_PREVENTED,
    COUNT_FIRED,
    COUNT_FINISHED,
    COUNT_MISSED,
    COUNT_REFUSED,
    COUNT_LATENESS_US,
    COUNT_LATENESS_BUCKET,
    COUNTERS = COUNT_LATENESS_BUCKET + LATENESS_BUCKETS,
};

/* Written by its owner alone, unless a field says otherwise. */
struct local {
    /* The owner is in a call. A timer can fire, and its service be destroyed, while the call that
     * armed it is still waking the tick thread, so destroying waits for this. */
    _Atomic bool busy;
    bool is_shared;
    uint32_t slot_count;
    uint64_t tie; /* The next to use, unless it starts a block. */
    _Atomic uint64_t counters[COUNTERS];
    uint32_t litter;             /* Hints posted and slots given back since a nudge. */
    uint32_t slots[LOCAL_SLOTS]; /* Free ones; the last is the next. */
    struct inbox inbox;

    /* Other threads read these as they search. */
    alignas(CACHE_LINE) const void *_Atomic owner; /* Null while there is none. */
    struct local *next;
    uint32_t ordinal;
};

/* All of one service's records. */
struct locals {
    uint64_t id; /* Unique in the process, and never 0. */
    struct memory *memory;
    struct table *table;
    struct local *_Atomic newest; /* The list only grows. */

    alignas(CACHE_LINE) _Atomic uint64_t tie_blocks;
    struct mutex shared_lock;
    struct local
        shared; /* Guarded by shared_lock. For threads that find no memory for their own. */
};

/* The calling thread's records in the services that it used last. */
struct known {
    uint64_t id;
    struct local *local;
};
extern THREAD_LOCAL struct known local_known[KNOWN_SERVICES];

/* `locals` is zeroed. False if there is no memory; either way locals_destroy is due. */
bool locals_init(struct locals *locals, struct memory *memory, struct table *table);

/* Blocks until each call that is in progress has left. */
void locals_quiesce(struct locals *locals);
void locals_destroy(struct locals *locals);

/* Gives up the calling thread's record, if it has one. */
void locals_abandon(struct locals *locals);

/* One figure, summed over the threads. While they are at work it can be slightly off. */
uint64_t locals_sum(const struct locals *locals, enum counter counter);

/* The same for a figure that goes up and down: it is never taken for negative. */
static inline uint64_t level_of(uint64_t sum) {
    return (int64_t)sum > 0 ? sum : 0;
}

struct local *local_find(struct locals *locals);

/* Starts a call, and cannot fail. No callback or release may run before local_leave. */
HOT struct local *local_enter(struct locals *locals) {
    const struct known *known = &local_known[locals->id % KNOWN_SERVICES];
    struct local *local = LIKELY(known->id == locals->id) ? known->local : local_find(locals);
    /* Relaxed: whoever sees the effect of this call has acquired the slot that it unlocks. */
    atomic_store_explicit(&local->busy, true, memory_order_relaxed);
    return local;
}

HOT void local_leave(struct locals *locals, struct local *local) {
    const bool is_shared = local->is_shared;
    /* Release: the call's last use of the service precedes the load in locals_quiesce. */
    atomic_store_explicit(&local->busy, false, memory_order_release);
    if (UNLIKELY(is_shared)) {
        mutex_unlock(&locals->shared_lock);
    }
}

HOT uint64_t local_counter(const struct local *local, enum counter counter) {
    return atomic_load_explicit(&local->counters[counter], memory_order_relaxed);
}

HOT void local_count(struct local *local, enum counter counter, int64_t change) {
    /* Release: whoever counts a timer's end in locals_sum goes on to see its start counted. */
    atomic_store_explicit(&local->counters[counter],
                          local_counter(local, counter) + (uint64_t)change,
                          counter == COUNT_ENDED ? memory_order_release : memory_order_relaxed);
}

/* A number that no other arming has, above all that this thread has had. They start over after
 * 2^54, which is years at any speed, and costs only the order of the ties that straddle it. */
HOT uint64_t local_next_tie(struct locals *locals, struct local *local) {
    if (UNLIKELY(local->tie % TIE_BLOCK == 0)) {
        local->tie = (atomic_fetch_add(&locals->tie_blocks, 1) * TIE_BLOCK & TIE_MASK) + 1;
    }
    return local->tie++;
}

/* Sees to it that slots[slot_count - 1] is there. False if there is no memory. */
HOT bool local_stock(struct locals *locals, struct local *local) {
    if (UNLIKELY(local->slot_count == 0)) {
        local->slot_count = table_take(locals->table, local->slots, LOCAL_SLOT_BATCH);
    }
    return local->slot_count > 0;
}

/* Gives the longest-unused slots back to the table. */
void local_spill(struct locals *locals, struct local *local);

#endif
