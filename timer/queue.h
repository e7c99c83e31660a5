/* The queue: every hint that is not yet due, and the order in which they come out.
 *
 *   inboxes -+-> wheel -> opening -> sorter -> run -+-> due
 *            +-> heap ------------------------------+
 *
 * The heap takes everything while it is small. After that it takes whatever the wheel has passed,
 * and a few hints too near to wait for a big bucket. The earlier of the heap's top and the run's
 * front comes next, once no bucket could hold an earlier.
 *
 * A hint for which there is no memory is dropped, with all later ones. They are found again in the
 * slots when their time comes, so firing needs no memory.
 *
 * A function that ends in _locked needs `lock`. Any thread may call the others. */
#ifndef TIMER_QUEUE_H
#define TIMER_QUEUE_H

#include "timer/heap.h"
#include "timer/inbox.h"
#include "timer/sorter.h"
#include "timer/table.h"
#include "timer/wheel.h"

enum {
    SMALL_HEAP = 2048,
    PREFETCH_AHEAD = 32, /* How many hints ahead to start loading slots. */
};

struct queue {
    struct memory *memory;
    struct table *table;
    /* A tick thread drives it: that passes over a slot that is changing, and need not count live
     * timers. */
    bool hurried;

    struct inbox_stack inboxes;
    _Atomic int64_t unposted; /* The earliest deadline that found no room in an inbox. */
    /* Hints up to here may have been handed out: see slot_begin_move. Written under `lock`. */
    alignas(CACHE_LINE) _Atomic int64_t seal;

    alignas(CACHE_LINE) struct mutex lock; /* Guards the rest. */
    struct heap heap;
    struct hint_list run;     /* Opened buckets, sorted. */
    struct hint_list opening; /* What is left of the bucket being opened. */
    struct sorter sorter;     /* Its hints of the cursor's tick. */
    int64_t opening_from;     /* Its earliest deadline, or never if none is being opened. */
    struct hint_list busy;    /* Due, but their slots were locked. */
    struct hint lost;         /* Hints from this one on may be missing. */
    bool just_gathered;       /* No callback can have run since. */
    struct wheel wheel;
};

/* `queue` is zeroed. False if there is no memory; either way queue_destroy is due. */
bool queue_init(struct queue *queue, struct memory *memory, struct table *table, tick_queue kind,
                bool hurried);
void queue_destroy(struct queue *queue);

/* Sends a hint through the calling thread's inbox. Allocates nothing, and cannot fail. */
void queue_post(struct queue *queue, struct inbox *inbox, const struct hint *hint);

void queue_add_locked(struct queue *queue, const struct hint *hint);
void queue_add_to_heap_locked(struct queue *queue, const struct hint *hint);

/* Takes in all that has been posted. */
void queue_drain_locked(struct queue *queue);

/* Drains, and gets ready to hand out what is due at `now`. */
void queue_gather_locked(struct queue *queue, int64_t now);

/* Moves up to `limit` hints to `due`, in order, and returns how many. `now` has been gathered.
 * After a lack of memory, it may take another gathering to get all that is due. */
uint32_t queue_take_locked(struct queue *queue, int64_t now, struct hint *due, uint32_t limit);

/* The earliest pending deadline, if it is `until` or earlier; otherwise never. Not if hurried. */
int64_t queue_first_locked(struct queue *queue, int64_t until);

/* Drops or refiles up to `limit` leading hints, so that they cause no wake-up. */
void queue_prune_locked(struct queue *queue, size_t limit);

/* Does a bounded slice of the opening of buckets that `now` calls for. */
void queue_prepare_locked(struct queue *queue, int64_t now);

/* When to take or prepare next. */
int64_t queue_next_locked(struct queue *queue, int64_t now);

/* For a walk through `count` hints: keeps the slots of those just after `position` on their way. In
 * groups, so that their page walks overlap instead of each delaying the next compare-and-swap. */
HOT void queue_prefetch(const struct table *table, const struct hint *hints, uint32_t position,
                        uint32_t count) {
    if (position % PREFETCH_AHEAD == 0) {
        const uint32_t end = position + 2 * PREFETCH_AHEAD;
        for (uint32_t i = position == 0 ? 0 : position + PREFETCH_AHEAD; i < end && i < count;
             i++) {
            slot_prefetch(table_slot(table, hint_index(&hints[i])));
        }
    }
}

HOT enum verdict queue_inspect(const struct queue *queue, struct hint *hint, bool keep_early) {
    return slot_inspect(table_slot(queue->table, hint_index(hint)), hint, keep_early);
}

#endif
