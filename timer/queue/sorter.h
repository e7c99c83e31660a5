/* A sorter sorts a list of entries in small steps, so that earlier timers can fire between the
 * steps. Its owner serialises calls. */
#ifndef TIMER_QUEUE_SORTER_H
#define TIMER_QUEUE_SORTER_H

#include "timer/queue/list.h"

/* A zeroed sorter is empty. */
struct sorter {
    struct list input; /* The owner fills this list before the first step. */
    /* The number of segments at the front of `input` that have been presorted. */
    uint32_t presorted;
    struct list runs; /* This list holds ascending stretches of segments, one after another. */
    /* These lists hold the merge in progress. Once each side has a whole ascending stretch,
     * `merged` is filled from the two sides. */
    struct list sides[2], merged;
    uint32_t complete_sides;
};

enum sort_status { SORT_UNFINISHED, SORT_FINISHED, SORT_NO_MEMORY };

/* Takes one step in sorting, and adds the number of entries that it touched to *work. A step
 * touches about a segment's worth, or a few segments' worth for a presort. */
enum sort_status sorter_step(struct sorter *sorter, struct pages *pages, uint64_t *work);

size_t sorter_count(const struct sorter *sorter);

/* Moves every entry to the end of `to`. The entries are in order if the sort has finished. */
void sorter_empty(struct sorter *sorter, struct list *to);

#endif
