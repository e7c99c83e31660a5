/* The default allocator on jemalloc. An arena of its own, and no thread cache, let the library give
 * its pages back without disturbing a host that uses jemalloc too. */
#include "platform/memory.h"

#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <stdio.h>

static pthread_once_t arena_once = PTHREAD_ONCE_INIT;
static unsigned arena; /* Written once. Stays the shared arena 0 if no other can be made. */

static void arena_create(void) {
    size_t size = sizeof arena;
    mallctl("arenas.create", &arena, &size, NULL, 0);
}

static void *arena_allocate(void *unused, size_t size, size_t alignment) {
    (void)unused;
    pthread_once(&arena_once, arena_create);
    return mallocx(size, MALLOCX_ALIGN(alignment) | MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE);
}

static void arena_deallocate(void *unused, void *block, size_t size) {
    (void)unused;
    /* Sizes are multiples of the alignment, which therefore did not change the size class. */
    sdallocx(block, size, MALLOCX_TCACHE_NONE);
}

static void arena_purge(void) {
    char name[sizeof "arena.4294967295.purge"];
    (void)snprintf(name, sizeof name, "arena.%u.purge", arena);
    mallctl(name, NULL, NULL, NULL, 0);
}

const struct allocator default_allocator = {arena_allocate, arena_deallocate, arena_purge, NULL};
