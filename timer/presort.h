/* A radix sort of a few thousand hints by deadline alone, which spares the sorter most of its
 * merging. The sorter relies on it for speed only. */
#ifndef TIMER_PRESORT_H
#define TIMER_PRESORT_H

#include "timer/hint.h"

/* Rearranges the hints within `first` and some of the segments after it, and returns how many
 * segments that makes. Without memory, it leaves them as they are. */
uint32_t presort(struct segment *first, struct memory *memory);

#endif
