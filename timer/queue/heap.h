/* A 4-ary min-heap of entries in firing order. The heap grows and shrinks a page at a time, so it
 * never pauses to copy its entries. Its owner serialises calls. */
#ifndef TIMER_QUEUE_HEAP_H
#define TIMER_QUEUE_HEAP_H

#include "timer/queue/list.h"

enum { HEAP_ARITY = 4 };

struct heap {
    size_t count;
    /* The heap's directory of segments, which always has at least one. Only the `entries` of each
     * segment are used. */
    struct segment **segments;
    uint32_t segment_count, segment_capacity;
};

/* The earliest entry is at position 0. Positions are offset so that siblings share a segment. */
static inline struct entry *heap_at(const struct heap *heap, size_t position) {
    const uint32_t place = (uint32_t)position + HEAP_ARITY - 1;
    return &heap->segments[place / SEGMENT_ENTRIES]->entries[place % SEGMENT_ENTRIES];
}

/* The caller has zeroed `heap`. heap_init and heap_push return false if there is no memory, and
 * then leave the heap's entries as they were. */
bool heap_init(struct heap *heap, struct pages *pages);

/* Frees the heap's directory. Its pages are left for pages_destroy to free. */
void heap_destroy(struct heap *heap, struct pages *pages);

/* Sizes the heap's directory so that the heap needs only pages to hold `count` entries. Returns
 * false if there is no memory for that. */
bool heap_expect(struct heap *heap, struct pages *pages, size_t count);

bool heap_push(struct heap *heap, struct pages *pages, const struct entry *entry);
void heap_replace(struct heap *heap, size_t position, struct entry entry);
void heap_remove(struct heap *heap, struct pages *pages, size_t position);

/* Drops the last `count` entries of the array, which are mostly late ones, and returns the earliest
 * of the dropped entries. */
struct entry heap_shed(struct heap *heap, struct pages *pages, size_t count);

#endif
