/* Sorts a list of hints a step at a time, so that a million of them delay no other timer. Its owner
 * serialises calls. */
#ifndef TIMER_SORTER_H
#define TIMER_SORTER_H

#include "timer/hint.h"

/* Empty when zeroed. */
struct sorter {
    struct hint_list input; /* The owner fills this before the first step. */
    uint32_t presorted;     /* How many of its first segments have been through presort. */
    struct hint_list runs;  /* Ascending stretches of segments, end to end. */
    struct hint_list left, right, merged; /* The merge under way. */
};

enum sort_status { SORT_UNFINISHED, SORT_FINISHED, SORT_NO_MEMORY };

/* Does about one segment's work, on average. */
enum sort_status sorter_step(struct sorter *sorter, struct memory *memory);

/* Moves every hint to the end of `to`: in order if the sort has finished. */
void sorter_empty(struct sorter *sorter, struct hint_list *to);

#endif
