/* A 4-ary min-heap of hints in firing order. Its owner serialises calls. */
#ifndef TIMER_HEAP_H
#define TIMER_HEAP_H

#include "timer/hint.h"

enum { HEAP_ARITY = 4, HEAP_LEAST_CAPACITY = 1024 };

struct heap {
    struct hint *hints; /* The earliest is hints[0]. */
    size_t count, capacity;
};

/* `heap` is zeroed. This and heap_push return false if there is no memory, and change nothing. */
bool heap_init(struct heap *heap, struct memory *memory);
void heap_destroy(struct heap *heap, struct memory *memory);

bool heap_push(struct heap *heap, struct memory *memory, const struct hint *hint);
void heap_replace(struct heap *heap, size_t position, struct hint hint);
void heap_remove(struct heap *heap, size_t position);

/* Drops the later half of the hints, and returns the earliest of those. Needs no memory. */
struct hint heap_shed(struct heap *heap);

/* Frees the capacity that is far from being needed. */
void heap_trim(struct heap *heap, struct memory *memory);

#endif
