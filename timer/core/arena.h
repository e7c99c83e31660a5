/* Memory for jobs: they are cut from a page one after another, and the page goes back to its pool
 * when the last is freed. One thread at a time allocates from an arena; any may free. */
#ifndef TIMER_CORE_ARENA_H
#define TIMER_CORE_ARENA_H

#include "timer/queue/pages.h"

enum { ARENA_MOST = PAGE_BYTES - CACHE_LINE };

/* Empty when zeroed. */
struct arena {
    struct arena_page *page;
    uint32_t used;   /* Bytes of it. */
    uint32_t blocks; /* Cut from it. */
};

/* Sees to it that the arena has a page, which it keeps. False if there is no memory. */
bool arena_prepare(struct arena *arena, struct pages *pages);

/* Returns up to ARENA_MOST bytes on a cache line of their own, or null if there is no memory. */
void *arena_allocate(struct arena *arena, struct pages *pages, size_t size);
void arena_free(struct pages *pages, void *block);

/* Its blocks stay valid. */
void arena_close(struct arena *arena, struct pages *pages);

#endif
