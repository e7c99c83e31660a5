/* A queue holds the entries that have not been handed out, and puts them in order.
 *
 *   add -+-> wheel -> cascade -> sorter -> sorted -+-> due
 *        +-> heap ---------------------------------+
 *
 * The heap takes every entry while the queue is small, and after that the entries that the wheel's
 * cursor has passed. The next entry is the earlier of the heap's top and the sorted list's front,
 * once no bucket could hold an earlier entry. To "open" a bucket is to cascade and sort its
 * entries.
 *
 * The caller of each function that ends in _locked holds the queues' lock. A function that loops
 * stops when the budget is spent, and goes on from there at the next call. */
#ifndef TIMER_QUEUE_QUEUE_H
#define TIMER_QUEUE_QUEUE_H

#include "timer/queue/heap.h"
#include "timer/queue/sorter.h"
#include "timer/queue/traits.h"
#include "timer/queue/wheel.h"
#include "timer/slot/table.h"

/* A budget counts work in entries touched. */
struct budget {
    uint64_t spent, limit;
};

static inline bool budget_remains(const struct budget *budget) {
    return budget->spent < budget->limit;
}

struct queue {
    enum queue_id id;
    enum time_base base;
    /* With a tick thread, the queue defers an entry whose slot is being changed instead of waiting,
     * and hands out sorted entries without looking at their slots. */
    bool has_tick_thread;
    struct table *table;
    struct pages *pages;
    struct budget *budget;
    /* Entries with deadlines up to this time may have been handed out: see slot_begin_move. */
    _Atomic int64_t *dispatched_until;

    int64_t now; /* The time of the last gathering. Entries that are due by then may be taken. */
    struct heap heap;
    struct wheel wheel;

    /* The entries of the buckets being opened that are still to be cascaded. */
    struct list cascade;
    /* The sorter gets those buckets' entries that lie in the cursor's tick. */
    struct sorter sorter;
    /* The sorter has run out of memory, so the heap gets that tick's entries instead. */
    bool sorts_in_heap;
    /* The earliest deadline in the buckets being opened, or TIME_NEVER if none is being opened. */
    int64_t opening_from;
    /* The sorted list is sorted[0] followed by sorted[1]. A compaction moves the live entries from
     * the second part to the first. */
    struct list sorted[2];

    /* Deferred entries are due, but are left for the next gathering. Either they arrived after the
     * last gathering, or their slots were locked. */
    struct list deferred;
    int64_t deferred_until;

    /* recovery.h explains the next two fields. */
    struct entry lost; /* This entry and all later ones may be missing from the queue. */
    struct recovery {
        bool active;
        struct entry from;
        struct list discarded;
        uint32_t index;
    } recovery;

    /* These hold the entries that queue_take_locked took last. The driver reads them without the
     * lock. */
    uint32_t due_count;
    struct entry due[BATCH_ENTRIES];
};

/* The caller fills in the fields from `id` to `dispatched_until`, and zeroes the rest. Returns
 * false if there is no memory; either way the caller must call queue_destroy later. */
bool queue_init(struct queue *queue, tick_queue kind);
void queue_destroy(struct queue *queue);

size_t queue_count_locked(const struct queue *queue);

/* Moves the wheel's cursor on towards `now`. */
void queue_follow_locked(struct queue *queue, int64_t now);

/* These three functions cannot fail. If there is no memory, they record in `lost` that entries are
 * missing. */
void queue_add_locked(struct queue *queue, const struct entry *entry);
void queue_add_to_heap_locked(struct queue *queue, const struct entry *entry);
void queue_defer_locked(struct queue *queue, const struct entry *entry, int64_t until);

/* Begins a gathering, after which entries that are due by `now` may be taken. */
void queue_advance_locked(struct queue *queue, int64_t now);

/* Moves the deferred entries to the heap. Returns true once none is left. */
bool queue_readmit_locked(struct queue *queue);

/* Returns a lower bound on the entries in the heap, the wheel and the sorted list. The bound is the
 * earliest entry itself, or has sequence 0 if a bucket must be opened to find that entry. */
struct entry queue_bound_locked(const struct queue *queue);

/* Returns whether queue_take_locked has work to do. */
bool queue_has_due_locked(const struct queue *queue);

/* Replaces `due` with up to `limit` due entries, in order, none of them after `bound`. */
void queue_take_locked(struct queue *queue, struct entry bound, uint32_t limit);

/* Opens the buckets that should be open by `now`, or shortly after. */
void queue_prepare_locked(struct queue *queue, int64_t now);

/* Takes one step in opening the earliest bucket. */
void queue_open_step_locked(struct queue *queue);

/* Drops stale entries and requeues early ones at the head of the queue, so that they do not wake
 * the driver for nothing. */
void queue_prune_locked(struct queue *queue);

/* Returns the earliest pending deadline if that is `until` or earlier, and otherwise TIME_NEVER.
 * The answer may be too early if the budget runs out or entries are lost. A service with a tick
 * thread must not call this function. */
int64_t queue_first_locked(struct queue *queue, int64_t until);

/* Returns when the driver must next gather, take due entries or open a bucket for this queue. */
int64_t queue_next_locked(const struct queue *queue);

HOT enum entry_status queue_inspect_locked(const struct queue *queue, struct entry *entry,
                                           bool keep_early) {
    queue->budget->spent++;
    return slot_inspect(table_slot(queue->table, entry_index(entry)), entry, keep_early);
}

#endif
