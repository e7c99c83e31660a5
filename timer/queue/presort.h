/* A radix sort of a few segments of entries by deadline alone, which spares the sorter most of its
 * merging. The sorter relies on it for speed only. */
#ifndef TIMER_QUEUE_PRESORT_H
#define TIMER_QUEUE_PRESORT_H

#include "timer/queue/list.h"

/* Rearranges the entries within `first` and some of the segments after it, and returns how many
 * segments that makes. Without memory, it leaves them as they are. Adds their entries to *work. */
uint32_t presort(struct segment *first, struct memory *memory, uint64_t *work);

#endif
