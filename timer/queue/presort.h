/* A presort is a radix sort of a few segments of entries by deadline alone, which spares the sorter
 * most of its merging. The sorter gives the right order without it, and relies on it only for
 * speed. */
#ifndef TIMER_QUEUE_PRESORT_H
#define TIMER_QUEUE_PRESORT_H

#include "timer/queue/list.h"

/* Rearranges the entries within `first` and some of the segments after it, and returns how many
 * segments it covered. If there is no memory, the entries stay as they are. Adds the number of
 * entries to *work. */
uint32_t presort(struct segment *first, struct memory *memory, uint64_t *work);

#endif
