/* A queue: entries that are not yet handed out, and the order in which they come.
 *
 *   add -+-> wheel -> cascade -> sorter -> sorted -+-> due
 *        +-> heap ---------------------------------+
 *
 * The heap takes everything while it is small, and after that whatever the wheel's cursor has
 * passed. The earlier of the heap's top and the sorted list's front comes next, once no bucket
 * could hold an earlier.
 *
 * Each function needs the lock of the queues. One that loops stops when the budget is spent, and
 * goes on from there at the next call. */
#ifndef TIMER_QUEUE_QUEUE_H
#define TIMER_QUEUE_QUEUE_H

#include "timer/queue/heap.h"
#include "timer/queue/sorter.h"
#include "timer/queue/traits.h"
#include "timer/queue/wheel.h"
#include "timer/slot/table.h"

/* Work is counted in entries touched. */
struct budget {
    uint64_t spent, limit;
};

static inline bool budget_remains(const struct budget *budget) {
    return budget->spent < budget->limit;
}

struct queue {
    enum queue_id id;
    enum time_base base;
    /* Then it passes over a slot that is changing, and hands out sorted entries unseen. */
    bool has_tick_thread;
    struct table *table;
    struct pages *pages;
    struct budget *budget;
    _Atomic int64_t *dispatched_until; /* Entries up to it may be gone: see slot_begin_move. */

    int64_t now; /* As of the last gathering. What is due by then may be taken. */
    struct heap heap;
    struct wheel wheel;

    struct list cascade;  /* What is left of the buckets being opened. */
    struct sorter sorter; /* Their entries of the cursor's tick, */
    bool sorts_in_heap;   /* unless it has run out of memory. */
    int64_t opening_from; /* Their earliest deadline, or never if none is being opened. */
    /* One list, in two parts while a compaction moves it from the second to the first. */
    struct list sorted[2];

    /* Due, but left for the next gathering: they came after this one, or their slots were locked.
     */
    struct list deferred;
    int64_t deferred_until;

    /* See recovery.h. */
    struct entry lost; /* Entries from this one on may be missing. */
    struct recovery {
        bool active;
        struct entry from;
        struct list discarded;
        uint32_t index;
    } recovery;

    /* What queue_take_locked took last. The driver reads it without the lock. */
    uint32_t due_count;
    struct entry due[BATCH_ENTRIES];
};

/* The caller fills in the first seven fields and zeroes the rest. False if there is no memory;
 * either way queue_destroy is due. */
bool queue_init(struct queue *queue, tick_queue kind);
void queue_destroy(struct queue *queue);

size_t queue_count_locked(const struct queue *queue);

/* Lets the wheel follow the clock. */
void queue_follow_locked(struct queue *queue, int64_t now);

/* These cannot fail: without memory, they note that entries are lost. */
void queue_add_locked(struct queue *queue, const struct entry *entry);
void queue_add_to_heap_locked(struct queue *queue, const struct entry *entry);
void queue_defer_locked(struct queue *queue, const struct entry *entry, int64_t until);

/* Begins a gathering at `now`. */
void queue_advance_locked(struct queue *queue, int64_t now);

/* Puts the deferred entries back. True once none is left. */
bool queue_readmit_locked(struct queue *queue);

/* Nothing that the queue knows of comes before this. */
struct entry queue_bound_locked(const struct queue *queue);

/* Whether queue_take_locked has work to do. */
bool queue_has_due_locked(const struct queue *queue);

/* Replaces `due` with up to `limit` due entries, in order, none of them after `bound`. */
void queue_take_locked(struct queue *queue, struct entry bound, uint32_t limit);

/* Opens the buckets that `now` calls for. */
void queue_prepare_locked(struct queue *queue, int64_t now);

/* One step in opening the earliest bucket. */
void queue_open_step_locked(struct queue *queue);

/* Drops or requeues leading entries, so that they cause no wake-up. */
void queue_prune_locked(struct queue *queue);

/* The earliest pending deadline, if it is `until` or earlier; otherwise never. It is early if the
 * budget runs out or entries are lost. Not with a tick thread. */
int64_t queue_first_locked(struct queue *queue, int64_t until);

/* When to gather, take or prepare next. */
int64_t queue_next_locked(const struct queue *queue);

HOT enum entry_status queue_inspect_locked(const struct queue *queue, struct entry *entry,
                                           bool keep_early) {
    queue->budget->spent++;
    return slot_inspect(table_slot(queue->table, entry_index(entry)), entry, keep_early);
}

#endif
