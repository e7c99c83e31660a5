/* The default allocator, on the library's private jemalloc. Blocks are few and large, and are freed
 * by other threads than took them, so one arena with no thread cache wastes the least. */
#include "platform/memory.h"

#include <jemalloc/jemalloc.h>

static void *arena_allocate(void *unused, size_t size, size_t alignment) {
    (void)unused;
    return mallocx(size, MALLOCX_ALIGN(alignment) | MALLOCX_ARENA(0) | MALLOCX_TCACHE_NONE);
}

static void arena_deallocate(void *unused, void *block, size_t size) {
    (void)unused;
    /* Sizes are multiples of the alignment, which therefore did not change the size class. */
    sdallocx(block, size, MALLOCX_TCACHE_NONE);
}

const struct allocator default_allocator = {arena_allocate, arena_deallocate, NULL};
