/* An arena is memory for jobs. Blocks are cut from a page one after another, and the page goes back
 * to the pool of pages when its last block is freed. One thread at a time allocates from an arena,
 * but any thread may free a block. */
#ifndef TIMER_THREAD_ARENA_H
#define TIMER_THREAD_ARENA_H

#include "timer/slot/pages.h"

enum { ARENA_MOST = PAGE_BYTES - CACHE_LINE };

/* A zeroed arena is empty. */
struct arena {
    struct arena_page *page;
    void *last;      /* The block that was cut last, or null if none has been cut from this page. */
    uint32_t used;   /* The bytes of the page that are in use. */
    uint32_t blocks; /* The number of blocks that have been cut from the page. */
    bool is_lasting; /* The blocks may be kept for long, so the pages should come from few slabs. */
};

/* Gives the arena an empty page, or returns false if there is no memory. */
bool arena_renew(struct arena *arena, struct pages *pages);

/* Makes sure that `size` bytes, at most ARENA_MOST, can be allocated. Returns false if there is no
 * memory. After one success the arena always has a page, until it is closed. */
static inline bool arena_reserve(struct arena *arena, struct pages *pages, size_t size) {
    return LIKELY(arena->page != NULL && arena->used + size <= PAGE_BYTES) ||
           arena_renew(arena, pages);
}

static inline uint32_t whole_lines(size_t size) {
    return (uint32_t)(size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

/* Returns a block that has cache lines of its own. arena_reserve must have made room for it. */
static inline void *arena_allocate(struct arena *arena, size_t size) {
    arena->last = (char *)arena->page + arena->used;
    arena->used += whole_lines(size);
    arena->blocks++;
    return arena->last;
}

/* Grows the last block to `size` bytes, or returns false if that would leave fewer than `spare`
 * bytes in the page. A block may be read and written for as long as it is `arena->last`, even after
 * it has been freed. */
static inline bool arena_extend(struct arena *arena, size_t size, size_t spare) {
    const uint32_t end = whole_lines((uintptr_t)arena->last % PAGE_BYTES + size);
    const bool fits = end + spare <= PAGE_BYTES;
    arena->used = fits ? end : arena->used;
    return fits;
}

void arena_free(struct pages *pages, void *block);

/* Gives up the arena's page. The blocks that were cut from the page stay valid. */
void arena_close(struct arena *arena, struct pages *pages);

/* Returns how many pages are held only by their blocks, because their arenas have moved to other
 * pages. The count only guides maintenance, so it is relaxed. */
static inline size_t arena_pages_left(const struct pages *pages) {
    return atomic_load_explicit(&pages->left_by_arenas, memory_order_relaxed);
}

#endif
