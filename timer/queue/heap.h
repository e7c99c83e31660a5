/* A 4-ary min-heap of entries in firing order. It grows and shrinks a page at a time, so it never
 * pauses to copy itself. Its owner serialises calls. */
#ifndef TIMER_QUEUE_HEAP_H
#define TIMER_QUEUE_HEAP_H

#include "timer/queue/list.h"

enum { HEAP_ARITY = 4 };

struct heap {
    size_t count;
    struct segment **segments; /* Only their entries are used. There is always one. */
    uint32_t segment_count, segment_capacity;
};

/* The earliest is at position 0, which is offset so that siblings share a segment. */
static inline struct entry *heap_at(const struct heap *heap, size_t position) {
    const uint32_t place = (uint32_t)position + HEAP_ARITY - 1;
    return &heap->segments[place / SEGMENT_ENTRIES]->entries[place % SEGMENT_ENTRIES];
}

/* `heap` is zeroed. This and heap_push return false if there is no memory, and change nothing. */
bool heap_init(struct heap *heap, struct pages *pages);

/* Leaves its pages to pages_destroy. */
void heap_destroy(struct heap *heap, struct pages *pages);

/* Sizes its directory so that it could take `count` entries, given only pages. False if it cannot.
 */
bool heap_expect(struct heap *heap, struct pages *pages, size_t count);

bool heap_push(struct heap *heap, struct pages *pages, const struct entry *entry);
void heap_replace(struct heap *heap, size_t position, struct entry entry);
void heap_remove(struct heap *heap, struct pages *pages, size_t position);

/* Drops the last `count` entries, which are mostly late ones, and returns the earliest of them. */
struct entry heap_shed(struct heap *heap, struct pages *pages, size_t count);

#endif
