/* One service's memory: whose allocator it comes from, and how much is held. Any thread may call.
 */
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

/* jemalloc or the system's, as the build chooses. */
extern const struct allocator default_allocator;

struct memory {
    struct allocator allocator;
    bool is_hosts;       /* Then its pages are not ours to manage. */
    _Atomic size_t held; /* A statistic, so relaxed. */
};

/* Null if there is none. `size` is a multiple of `alignment`. */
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

/* `block` may be null, or contain `memory`. */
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

/* Zeroes a range that starts on a page, on huge pages where it covers any and the system has some.
 */
void memory_populate(void *start, size_t size);

/* Lets the system take back the whole pages in a range. They stay usable, and each reads either as
 * zeroes or as before. False if it took none, as when they are locked. */
bool memory_discard(void *start, size_t size);

/* Frees a large block and gives its pages to the system, which allocators are slow to do. */
static inline void memory_return(struct memory *memory, void *block, size_t size) {
    if (block != NULL && !memory->is_hosts) {
        memory_discard(block, size);
    }
    memory_free(memory, block, size);
}

#endif
