/* A directory maps a service's number to an item, such as a thread's record in that service.
 * Numbers are small and are reused, so each listing also has the service's id, which is never
 * reused. The directory's owner serialises calls. */
#ifndef TIMER_THREAD_DIRECTORY_H
#define TIMER_THREAD_DIRECTORY_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { DIRECTORY_INLINE = 8 };

struct listing {
    uint64_t id; /* The service's id, or 0 if the listing is unused. */
    void *item;
};

/* A zeroed directory is empty. A directory belongs to no service, so it grows on the default
 * allocator. The atomics keep the directory readable at every step of growing, since a fork may
 * copy it at any moment. Loads are relaxed, since the reader is the owner, or else the only thread
 * in the child of a fork. */
struct directory {
    struct listing first[DIRECTORY_INLINE];
    struct listing *_Atomic rest;
    _Atomic uint32_t rest_count;
};

static inline uint32_t directory_size(const struct directory *directory) {
    return DIRECTORY_INLINE + atomic_load_explicit(&directory->rest_count, memory_order_relaxed);
}

/* `number` must be below directory_size. */
static inline struct listing *directory_at(struct directory *directory, uint32_t number) {
    struct listing *rest = atomic_load_explicit(&directory->rest, memory_order_relaxed);
    return number < DIRECTORY_INLINE ? &directory->first[number] : &rest[number - DIRECTORY_INLINE];
}

/* Returns the item that is listed for the service with this number and id, or null. */
static inline void *directory_find(struct directory *directory, uint32_t number, uint64_t id) {
    const struct listing *listing =
        number < directory_size(directory) ? directory_at(directory, number) : NULL;
    return listing != NULL && listing->id == id ? listing->item : NULL;
}

/* Returns the listing for `number`, and grows the directory if it must. Returns null if there is no
 * memory. */
struct listing *directory_provide(struct directory *directory, uint32_t number);

/* Frees all but the inline listings. */
void directory_shrink(struct directory *directory);

#endif
