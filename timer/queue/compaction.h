/* A compaction is a round through all of a queue's entries that drops the stale ones, a step at a
 * time. The caller of each function holds the queues' lock. */
#ifndef TIMER_QUEUE_COMPACTION_H
#define TIMER_QUEUE_COMPACTION_H

#include "timer/queue/queue.h"

enum compaction_part {
    PART_OPENING,
    PART_HEAP,
    PART_SORTED,
    PART_DEFERRED,
    PART_WHEEL,
    PARTS,
};

/* A zeroed compaction is at the start of a round. */
struct compaction {
    enum compaction_part part;
    uint32_t bucket;
    size_t left; /* The entries still to visit in the current heap, list or bucket. */
    /* A thorough round also requeues early entries, since a stale entry can look like an early
     * one. */
    bool thorough;
};

/* Goes on with the round until the budget is spent. Returns true once the round is over. */
bool compaction_run_locked(struct compaction *compaction, struct queue *queue);

/* Moves the wheel's live entries to the heap, as far as the budget allows. Returns true once the
 * wheel is empty. */
bool compaction_flatten_locked(struct queue *queue);

#endif
