/* One service's memory: the allocator that it comes from, and how many bytes the service holds. Any
 * thread may call. */
#ifndef PLATFORM_MEMORY_H
#define PLATFORM_MEMORY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "platform/cancel.h"
#include "platform/sanitizer.h"

struct allocator {
    void *(*allocate)(void *context, size_t size, size_t alignment);
    void (*deallocate)(void *context, void *block, size_t size);
    void *context;
};

/* The allocator for a service whose host gives none: jemalloc or the C library's, by the build. */
extern const struct allocator default_allocator;

struct memory {
    struct allocator allocator;
    bool is_hosts;       /* The allocator is the host's, so the library may not discard pages. */
    _Atomic size_t held; /* The bytes allocated. It is only a statistic, so accesses are relaxed. */
};

/* Returns null if there is no memory. `size` must be a multiple of `alignment`, and that must be at
 * least the size of a pointer: aligned_alloc requires both on macOS. */
static inline void *memory_allocate(struct memory *memory, size_t size, size_t alignment) {
    const int cancel_state = cancel_disable();
    sanitizer_ignore_begin();
    void *block = memory->allocator.allocate(memory->allocator.context, size, alignment);
    sanitizer_ignore_end();
    cancel_restore(cancel_state);
    if (block != NULL) {
        sanitizer_add_root(block, size);
        atomic_fetch_add_explicit(&memory->held, size, memory_order_relaxed);
    }
    return block;
}

/* `block` may be null. It may also be the block in which `memory` itself lies. */
static inline void memory_free(struct memory *memory, void *block, size_t size) {
    if (block != NULL) {
        atomic_fetch_sub_explicit(&memory->held, size, memory_order_relaxed);
        sanitizer_drop_root(block, size);
        const int cancel_state = cancel_disable();
        sanitizer_ignore_begin();
        memory->allocator.deallocate(memory->allocator.context, block, size);
        sanitizer_ignore_end();
        cancel_restore(cancel_state);
    }
}

enum { SYSTEM_PAGE = 4096, HUGE_PAGE = 2 << 20 };

/* Zeroes a range that starts on a page boundary. Where the system has huge pages, asks it to back
 * the range with them. */
void memory_populate(void *start, size_t size);

/* Lets the system take back the whole pages in a range. The pages stay usable. Until it is next
 * written, each reads either as zeroes or as before. Returns false if the system takes none, as
 * when they are locked in memory. */
bool memory_discard(void *start, size_t size);

/* Frees a large block and gives its pages to the system, which allocators are slow to do. */
static inline void memory_return(struct memory *memory, void *block, size_t size) {
    if (block != NULL && !memory->is_hosts) {
        memory_discard(block, size);
    }
    memory_free(memory, block, size);
}

#endif
