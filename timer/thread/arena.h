/* Memory for jobs: they are cut from a page one after another, and the page goes back to its pool
 * when the last is freed. One thread at a time allocates from an arena; any may free. */
#ifndef TIMER_THREAD_ARENA_H
#define TIMER_THREAD_ARENA_H

#include "timer/queue/pages.h"

enum { ARENA_MOST = PAGE_BYTES - CACHE_LINE };

/* Empty when zeroed. */
struct arena {
    struct arena_page *page;
    void *last;      /* The block that was cut last, unless the page has been renewed since. */
    uint32_t used;   /* Bytes of it. */
    uint32_t blocks; /* Cut from it. */
    bool is_lasting; /* Its blocks may be kept for long, so its pages should lie together. */
};

/* Sees to it that `size` bytes can be allocated, up to ARENA_MOST. False if there is no memory. The
 * arena keeps a page from then on. */
bool arena_reserve(struct arena *arena, struct pages *pages, size_t size);

/* Returns what was reserved, on cache lines of its own. */
void *arena_allocate(struct arena *arena, size_t size);

/* Grows the last block to `size` bytes, if that leaves `spare` reserved. Even once that block has
 * been freed, it may be read and written while it is `last`. */
bool arena_extend(struct arena *arena, size_t size, size_t spare);

void arena_free(struct pages *pages, void *block);

/* Its blocks stay valid. */
void arena_close(struct arena *arena, struct pages *pages);

/* How many pages are held only by their blocks, since their arenas have moved on. It only guides
 * maintenance, so it is relaxed. */
static inline size_t arena_pages_left(const struct pages *pages) {
    return atomic_load_explicit(&pages->left_by_arenas, memory_order_relaxed);
}

#endif
