/* What each thread keeps for itself in a service, so that arming writes no shared cache line. A
 * record lasts until its thread exits or its service is destroyed. */
#ifndef TIMER_THREAD_LOCAL_H
#define TIMER_THREAD_LOCAL_H

#include "timer/queue/queues.h"
#include "timer/thread/arena.h"
#include "timer/thread/directory.h"
#include "timer/thread/slack.h"

enum {
    LOCAL_SLOT_BATCH = LOCAL_SLOTS / 2,
    LATENESS_BUCKETS = sizeof((tick_stats){0}.lateness_buckets) / sizeof(uint64_t),
};

/* A thread's share of a figure. Only the sum over all threads means anything. Each common operation
 * counts once, and stats.c works out the rest. They are summed in this order, ends before starts.
 */
enum counter {
    COUNT_CANCELLED, /* Ended while pending, by a cancel. */
    COUNT_COMPLETED, /* Ended as its callback returned. */
    COUNT_ENDED,     /* In any other way. */
    COUNT_FINISHED,  /* Other callbacks that have returned. */
    COUNT_FIRED,
    COUNT_ARMED, /* What else has changed the number of pending timers. */
    COUNT_SCHEDULED,
    COUNT_PREVENTED, /* Other firings that were. */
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
    uint64_t sequence; /* The next to use, unless it starts a block. */
    struct reading reading;
    _Atomic uint64_t counters[COUNTERS];
    uint32_t entries_made; /* Since it last saw to maintenance. */
    uint32_t ordinal;
    struct arena arena;
    struct ring link;            /* Guarded by locals.lock. */
    uint32_t slots[LOCAL_SLOTS]; /* Free ones; the last is the next. */
    struct inbox inbox;
};

/* All of one service's records. */
struct locals {
    /* From the registry. */
    uint64_t id;
    uint32_t number;
    struct memory *memory;

    alignas(CACHE_LINE) _Atomic uint64_t sequence_blocks; /* Relaxed: it publishes nothing. */
    struct mutex lock;                                    /* Guards the next three. */
    struct ring all;
    uint32_t last_ordinal;
    uint64_t departed[COUNTERS]; /* The sums of the threads that have exited. */

    struct mutex shared_lock;
    struct local
        shared; /* Guarded by shared_lock. For threads that find no memory for their own. */
};

/* The calling thread's records, and a copy of the listing that it used last. */
extern THREAD_LOCAL struct directory local_records;
extern THREAD_LOCAL struct listing local_latest;

HOT struct directory *local_directory(void) {
    struct directory *directory = &local_records;
    THREAD_LOCAL_ADDRESS(directory);
    return directory;
}

/* `locals` is zeroed. */
void locals_init(struct locals *locals, struct memory *memory);

/* Blocks until each call that is in progress has left. */
void locals_quiesce(struct locals *locals);
void locals_destroy(struct locals *locals);

/* Sums the first `count` counters over the threads. While they are at work it can be slightly off.
 */
void locals_sum(const struct locals *locals, uint64_t *sums, uint32_t count);

/* The calling thread's record, or null if it has none. */
HOT struct local *local_known(const struct locals *locals) {
    if (UNLIKELY(local_latest.id != locals->id)) {
        struct local *local = directory_find(local_directory(), locals->number, locals->id);
        if (local == NULL) {
            return NULL;
        }
        local_latest = (struct listing){locals->id, local};
    }
    ASSUME(local_latest.item != NULL);
    return local_latest.item;
}

/* A new record or, without memory, the shared one, locked. */
struct local *local_create(struct locals *locals);

/* For the owner, once the record holds nothing but its counts. */
void local_destroy(struct locals *locals, struct local *local);

/* Relaxed: whoever sees the effect of this call has acquired the slot that it unlocks. */
HOT void local_set_busy(struct local *local) {
    atomic_store_explicit(&local->busy, true, memory_order_relaxed);
}

/* Release: the call's last use of the service precedes the load in locals_quiesce. */
HOT void local_clear_busy(struct local *local) {
    atomic_store_explicit(&local->busy, false, memory_order_release);
}

/* Starts a call, and cannot fail. No callback or release may run before local_leave. */
HOT struct local *local_enter(struct locals *locals) {
    struct local *local = local_known(locals);
    local = LIKELY(local != NULL) ? local : local_create(locals);
    local_set_busy(local);
    return local;
}

HOT void local_leave(struct locals *locals, struct local *local) {
    const bool is_shared = local->is_shared;
    local_clear_busy(local);
    if (UNLIKELY(is_shared)) {
        mutex_unlock(&locals->shared_lock);
    }
}

HOT uint64_t local_counter(const struct local *local, enum counter counter) {
    return atomic_load_explicit(&local->counters[counter], memory_order_relaxed);
}

/* Release: whoever counts a timer's end in locals_sum goes on to see its start counted. */
HOT void local_count(struct local *local, enum counter counter, int64_t change) {
    const uint64_t sum = local_counter(local, counter) + (uint64_t)change;
    atomic_store_explicit(&local->counters[counter], sum, memory_order_release);
}

HOT bool local_has_sequence(const struct local *local) {
    return local->sequence % SEQUENCE_BLOCK != 0;
}

/* A number that no other arming has, above all that this thread has had. They start over after
 * 2^54, which is years at any speed, and costs only the order of equal deadlines that straddle it.
 */
HOT uint64_t local_next_sequence(struct locals *locals, struct local *local) {
    if (UNLIKELY(!local_has_sequence(local))) {
        const uint64_t block =
            atomic_fetch_add_explicit(&locals->sequence_blocks, 1, memory_order_relaxed);
        local->sequence = (block * SEQUENCE_BLOCK & SEQUENCE_MASK) + 1;
    }
    return local->sequence++;
}

/* Whether it can keep one more free slot without having to give some back. */
HOT bool local_has_room(const struct local *local) {
    return local->slot_count < LOCAL_SLOTS - 1;
}

HOT void local_keep_slot(struct local *local, uint32_t index) {
    local->slots[local->slot_count++] = index;
}

#endif
