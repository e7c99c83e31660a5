/* Grows and shrinks a directory. */
#include "timer/thread/directory.h"

#include <stdalign.h>
#include <string.h>

#include "platform/memory.h"

static void listings_free(struct listing *listings, uint32_t count) {
    if (listings != NULL) {
        default_allocator.deallocate(NULL, listings, count * sizeof *listings);
    }
}

struct listing *directory_provide(struct directory *directory, uint32_t number) {
    if (number >= directory_size(directory)) {
        struct listing *old = atomic_load_explicit(&directory->rest, memory_order_relaxed);
        const uint32_t old_count =
            atomic_load_explicit(&directory->rest_count, memory_order_relaxed);
        const uint32_t count = 2 * number;
        struct listing *rest =
            default_allocator.allocate(NULL, count * sizeof *rest, alignof(struct listing));
        if (rest == NULL) {
            return NULL;
        }
        memset(rest, 0, count * sizeof *rest);
        if (old != NULL) {
            memcpy(rest, old, old_count * sizeof *rest);
        }
        atomic_store(&directory->rest, rest);
        atomic_store(&directory->rest_count, count);
        listings_free(old, old_count);
    }
    return directory_at(directory, number);
}

void directory_shrink(struct directory *directory) {
    const uint32_t count = atomic_exchange(&directory->rest_count, 0);
    listings_free(atomic_exchange(&directory->rest, NULL), count);
}
