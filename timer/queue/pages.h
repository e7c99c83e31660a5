/* The pool of pages that entries and jobs live in. It keeps enough for an entry for every timer, so
 * what has been started can fire even if the allocator refuses everything from then on. Any thread
 * may call. */
#ifndef TIMER_QUEUE_PAGES_H
#define TIMER_QUEUE_PAGES_H

#include "platform/memory.h"
#include "platform/mutex.h"
#include "platform/ring.h"

/* How each page of PAGE_BYTES starts. The rest is its user's. */
struct page {
    struct slab *slab;
};

/* When there is no more memory, the last few pages are left to the heaps, which can take any entry
 * and waste no room. */
enum page_need { NEED_LAST_RESORT = 0, NEED_ORDINARY = 2 };

struct pages {
    struct memory *memory;
    struct mutex lock; /* Guards the rest. The atomics may be read without it. */
    _Atomic size_t total, free, in_unused; /* Counts of pages. */
    struct ring unused, partial, full;     /* Slabs, by how many of their pages are taken. */
    _Atomic size_t left_by_arenas;         /* For arena.c, which needs no lock for it. */
};

void pages_init(struct pages *pages, struct memory *memory);

/* Also frees the pages that are still taken. */
void pages_destroy(struct pages *pages);

/* Null if there is no memory. */
void *page_take(struct pages *pages, enum page_need need);

/* The same for what may be kept for long, so that it holds few slabs: a page of the slab that
 * `neighbour` is in, or else of an unused one. `neighbour` is a page that is taken, or null. */
void *page_take_beside(struct pages *pages, const struct page *neighbour);

void page_give(struct pages *pages, struct page *page);

/* Sees to it that there are pages for so many timers. False if there is no memory. */
bool pages_reserve(struct pages *pages, size_t timers);

/* The bytes that pages_trim could return. */
size_t pages_surplus(const struct pages *pages, size_t timers);

/* The bytes of the free pages that cannot be returned, since other pages of their slabs are taken.
 */
size_t pages_scattered(const struct pages *pages);

/* Returns one slab to the system, unless so many timers need them all. True if it did. */
bool pages_trim(struct pages *pages, size_t timers);

#endif
