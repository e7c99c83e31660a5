/* A directory from a service's number to something of that service's. Numbers are small and are
 * reused, so each listing also has the id, which is not. Its owner serialises calls. */
#ifndef TIMER_THREAD_DIRECTORY_H
#define TIMER_THREAD_DIRECTORY_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { DIRECTORY_INLINE = 8 };

struct listing {
    uint64_t id; /* 0 if there is none. */
    void *item;
};

/* Empty when zeroed. It belongs to no service, so it grows on the default allocator. The atomics
 * keep it readable at every step of that, for the child of a fork. Loads are relaxed, since the
 * reader is the owner, or else that child's only thread. */
struct directory {
    struct listing first[DIRECTORY_INLINE];
    struct listing *_Atomic rest;
    _Atomic uint32_t rest_count;
};

static inline uint32_t directory_size(const struct directory *directory) {
    return DIRECTORY_INLINE + atomic_load_explicit(&directory->rest_count, memory_order_relaxed);
}

/* `number` is below the size. */
static inline struct listing *directory_at(struct directory *directory, uint32_t number) {
    struct listing *rest = atomic_load_explicit(&directory->rest, memory_order_relaxed);
    return number < DIRECTORY_INLINE ? &directory->first[number] : &rest[number - DIRECTORY_INLINE];
}

/* The item that is listed for this service, or null. */
static inline void *directory_find(struct directory *directory, uint32_t number, uint64_t id) {
    const struct listing *listing =
        number < directory_size(directory) ? directory_at(directory, number) : NULL;
    return listing != NULL && listing->id == id ? listing->item : NULL;
}

/* Grows it to have `number`. Null if there is no memory. */
struct listing *directory_provide(struct directory *directory, uint32_t number);

/* Frees all but the inline listings. */
void directory_shrink(struct directory *directory);

#endif
