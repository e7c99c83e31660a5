/* The default allocator, on the library's private jemalloc. The library's blocks are few and large,
 * and one thread often frees what another allocated. So it uses one of jemalloc's arenas and no
 * thread cache, which wastes the least. */
#include "platform/memory.h"

#include <jemalloc/jemalloc.h>

static void *jemalloc_allocate(void *unused, size_t size, size_t alignment) {
    (void)unused;
    return mallocx(size, MALLOCX_ALIGN(alignment) | MALLOCX_ARENA(0) | MALLOCX_TCACHE_NONE);
}

static void jemalloc_deallocate(void *unused, void *block, size_t size) {
    (void)unused;
    /* The alignment need not be passed: the size is a multiple of it, so the size alone gives
     * jemalloc's size class. */
    sdallocx(block, size, MALLOCX_TCACHE_NONE);
}

const struct allocator default_allocator = {jemalloc_allocate, jemalloc_deallocate, NULL};
