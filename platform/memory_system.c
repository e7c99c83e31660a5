/* The default allocator of the builds that have no private jemalloc: the C library's. */
#include "platform/memory.h"

#include <stdlib.h>

static void *system_allocate(void *unused, size_t size, size_t alignment) {
    (void)unused;
    return aligned_alloc(alignment, size);
}

static void system_deallocate(void *unused, void *block, size_t size) {
    (void)unused;
    (void)size;
    free(block);
}

const struct allocator default_allocator = {system_allocate, system_deallocate, NULL};
