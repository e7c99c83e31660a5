/* Sorts a list of entries in small steps, between which its owner can fire earlier timers. Its
 * owner serialises calls. */
#ifndef TIMER_QUEUE_SORTER_H
#define TIMER_QUEUE_SORTER_H

#include "timer/queue/list.h"

/* Empty when zeroed. */
struct sorter {
    struct list input;  /* The owner fills this before the first step. */
    uint32_t presorted; /* How many of its first segments have been through presort. */
    struct list runs;   /* Ascending stretches of segments, end to end. */
    /* The merge under way. Once both sides are complete, `merged` fills from them. */
    struct list sides[2], merged;
    uint32_t complete_sides;
};

enum sort_status { SORT_UNFINISHED, SORT_FINISHED, SORT_NO_MEMORY };

/* Adds to *work the entries that it touched: a segment's worth, or a presort's. */
enum sort_status sorter_step(struct sorter *sorter, struct pages *pages, uint64_t *work);

size_t sorter_count(const struct sorter *sorter);

/* Moves every entry to the end of `to`: in order if the sort has finished. */
void sorter_empty(struct sorter *sorter, struct list *to);

#endif
