/* Compaction: a round through all of a queue's entries that drops the dead ones, a step at a time.
 * Each function needs the lock of the queues. */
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

/* At the start of a round when zeroed. */
struct compaction {
    enum compaction_part part;
    uint32_t bucket;
    size_t left;   /* Entries to go in the heap, the list or the bucket. */
    bool thorough; /* Early entries are requeued too, since dead ones can pass for them. */
};

/* Goes on until the budget is spent. True once the round is over. */
bool compaction_run_locked(struct compaction *compaction, struct queue *queue);

/* Moves what is live in the wheel to the heap, as far as the budget allows. True once it is all. */
bool compaction_flatten_locked(struct queue *queue);

#endif
