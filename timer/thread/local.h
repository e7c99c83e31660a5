/* A record, `struct local`, is what one thread keeps for itself in a service, so that arming rarely
 * writes a cache line that other threads write. Arming still writes such a line when, for example,
 * it announces its inbox, takes more slots or sequence numbers, wakes the driver, submits a post,
 * adds a timer to a group or counts toward a cap. A record lasts until its thread exits or its
 * service is destroyed. */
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

/* A counter is one thread's share of a statistic, so only its sum over all threads means anything.
 * Each common operation raises just one counter, and stats.c derives the other figures. locals_sum
 * reads the counters in this order, which has the ends of timers before their starts. */
enum counter {
    COUNT_CANCELLED, /* Pending timers that the shortcut of a cancel or a sweep has ended. */
    COUNT_COMPLETED, /* Timers that the shortcut has ended as their callbacks returned. */
    COUNT_ENDED,     /* Timers that have ended in any other way. */
    COUNT_FINISHED,  /* Callbacks that have returned, apart from those in COUNT_COMPLETED. */
    COUNT_FIRED,
    /* Changes to the number of pending timers that COUNT_SCHEDULED, COUNT_CANCELLED and COUNT_FIRED
     * do not show. */
    COUNT_ARMED,
    COUNT_SCHEDULED,
    COUNT_PREVENTED, /* Firings that were prevented, apart from those in COUNT_CANCELLED. */
    COUNT_MISSED,
    COUNT_REFUSED,
    COUNT_LATENESS_US,
    COUNT_LATENESS_BUCKET,
    COUNTERS = COUNT_LATENESS_BUCKET + LATENESS_BUCKETS,
};

/* Only the owning thread writes a record, unless a field's comment says otherwise. */
struct local {
    /* The owner is in a call. A timer can fire, and its service be destroyed, while the call that
     * armed the timer is still waking the driver. So tick_service_destroy waits until this flag is
     * clear. */
    _Atomic bool busy;
    bool is_shared;
    uint32_t slot_count;
    /* The next sequence number to use. A multiple of SEQUENCE_BLOCK means that the thread must
     * first take a new block of numbers. */
    uint64_t sequence;
    struct reading reading;
    _Atomic uint64_t counters[COUNTERS];
    /* The entries and posts that the thread has made since its last maintenance_assist. */
    uint32_t entries_made;
    uint32_t ordinal;
    struct arena arena;
    struct ring link; /* Guarded by locals.lock. */
    /* The indices of the thread's free slots. The last one is used next. */
    uint32_t slots[LOCAL_SLOTS];
    struct inbox inbox;
};

/* This struct holds all of one service's records. */
struct locals {
    /* The registry assigns the service's id and number: see directory.h. */
    uint64_t id;
    uint32_t number;
    struct memory *memory;

    /* Counts the blocks of sequence numbers that threads have taken. The count is relaxed, since it
     * publishes nothing. */
    alignas(CACHE_LINE) _Atomic uint64_t sequence_blocks;
    struct mutex lock; /* This lock guards the next three fields. */
    struct ring all;
    uint32_t last_ordinal;
    uint64_t departed[COUNTERS]; /* The summed counters of the threads that have exited. */

    struct mutex shared_lock;
    /* Threads that find no memory for a record of their own use this one. Guarded by
     * shared_lock. */
    struct local shared;
};

/* These hold the calling thread's records, and a copy of the listing that it used last. */
extern THREAD_LOCAL struct directory local_records;
extern THREAD_LOCAL struct listing local_latest;

HOT struct directory *local_directory(void) {
    struct directory *directory = &local_records;
    THREAD_LOCAL_ADDRESS(directory);
    return directory;
}

/* The caller has zeroed `locals`. */
void locals_init(struct locals *locals, struct memory *memory);

/* Blocks until each call that has entered a record has left it. */
void locals_quiesce(struct locals *locals);
void locals_destroy(struct locals *locals);

/* Sums the first `count` counters over all threads. The sums can be slightly off while threads are
 * at work. */
void locals_sum(const struct locals *locals, uint64_t *sums, uint32_t count);

/* Returns the calling thread's record, or null if the thread has none. */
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

/* Returns a new record for the calling thread. If there is no memory, locks and returns the shared
 * record instead. */
struct local *local_create(struct locals *locals);

/* Frees a record, and keeps its counts in `departed`. The record's slots, arena and inbox must have
 * been handed back, unless the whole service is being destroyed. */
void local_destroy(struct locals *locals, struct local *local);

/* The store is relaxed, because a thread that sees the effect of the owner's call has acquired the
 * slot that the call unlocks afterwards. */
HOT void local_set_busy(struct local *local) {
    atomic_store_explicit(&local->busy, true, memory_order_relaxed);
}

/* The release store orders the call's last use of the service before the load in locals_quiesce. */
HOT void local_clear_busy(struct local *local) {
    atomic_store_explicit(&local->busy, false, memory_order_release);
}

/* Returns the record that a call should use, and marks it as busy. This cannot fail. No callback or
 * release may run on the thread before local_leave. */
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

/* The release store pairs with the loads in locals_sum, so that a sum that includes a timer's end
 * also includes its start. */
HOT void local_count(struct local *local, enum counter counter, int64_t change) {
    const uint64_t sum = local_counter(local, counter) + (uint64_t)change;
    atomic_store_explicit(&local->counters[counter], sum, memory_order_release);
}

HOT bool local_has_sequence(const struct local *local) {
    return local->sequence % SEQUENCE_BLOCK != 0;
}

/* Returns a sequence number that no other arming has, above all that this thread has had. The
 * numbers start over after 2^54 armings, which takes years at any speed. The only harm is that
 * equal deadlines armed on either side of that moment may fire out of order. */
HOT uint64_t local_next_sequence(struct locals *locals, struct local *local) {
    if (UNLIKELY(!local_has_sequence(local))) {
        const uint64_t block =
            atomic_fetch_add_explicit(&locals->sequence_blocks, 1, memory_order_relaxed);
        local->sequence = (block * SEQUENCE_BLOCK & SEQUENCE_MASK) + 1;
    }
    return local->sequence++;
}

/* Returns whether the record can keep one more free slot without having to give some to the
 * table. */
HOT bool local_has_room(const struct local *local) {
    return local->slot_count < LOCAL_SLOTS - 1;
}

HOT void local_keep_slot(struct local *local, uint32_t index) {
    local->slots[local->slot_count++] = index;
}

#endif
