/* The pool of pages that entries, jobs and the stack of returned slots live in. The pool keeps
 * enough pages for one entry for each timer, so a timer that has started can fire even if the
 * allocator refuses everything from then on. Any thread may call these functions. */
#ifndef TIMER_SLOT_PAGES_H
#define TIMER_SLOT_PAGES_H

#include "platform/memory.h"
#include "platform/mutex.h"
#include "platform/ring.h"
#include "timer/slot/figure.h"

/* Each page of PAGE_BYTES starts with this header. The rest of the page belongs to its user. */
struct page {
    struct slab *slab;
};

/* A need is the number of free pages that a request must leave. When there is no more memory, the
 * last few pages are left to the heaps, which can take any entry and waste no room. */
enum page_need { NEED_LAST_RESORT = 0, NEED_ORDINARY = 2 };

struct pages {
    struct memory *memory;
    /* This lock guards the fields below, but the atomics may be read without it. */
    struct mutex lock;
    /* These count all pages, the free pages, and the pages in unused slabs. */
    _Atomic size_t total, free, in_unused;
    /* These list the slabs with none, some and all of their pages taken. */
    struct ring unused, partial, full;
    _Atomic size_t left_by_arenas; /* arena.c keeps this count, without the lock. */
};

void pages_init(struct pages *pages, struct memory *memory);

/* Frees every slab, including the pages that are still taken. */
void pages_destroy(struct pages *pages);

/* Returns a page, or null if there is no memory. */
void *page_take(struct pages *pages, enum page_need need);

/* Takes a page as page_take does, for data that may be kept for long and so should hold few slabs.
 * The page comes from the slab of `neighbour` if that has room, or else from an unused slab if
 * there is one. `neighbour` is a page that is taken, or null. */
void *page_take_beside(struct pages *pages, const struct page *neighbour);

void page_give(struct pages *pages, struct page *page);

/* Makes sure that the pool has pages for the entries of `timers` timers. Returns false if there is
 * no memory. */
bool pages_reserve(struct pages *pages, size_t timers);

/* Returns the bytes that pages_trim could give back. */
size_t pages_surplus(const struct pages *pages, size_t timers);

/* Returns the bytes of the free pages that cannot be given back, because other pages of their slabs
 * are taken. */
size_t pages_scattered(const struct pages *pages);

/* Gives one unused slab back to the system, unless `timers` timers need all the slabs. Returns true
 * if it gave one back. */
bool pages_trim(struct pages *pages, size_t timers);

#endif
