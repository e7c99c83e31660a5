/* Gives a number to each pair of a callback and a release. A program has few such pairs, so a slot
 * holds the short number instead of two pointers, and two slots fit a cache line. Any thread may
 * call these functions. */
#ifndef TIMER_SLOT_CALLBACKS_H
#define TIMER_SLOT_CALLBACKS_H

#include <stdatomic.h>
#include <tickpool.h>

#include "platform/compiler.h"
#include "platform/random.h"
#include "platform/tuning.h"

enum {
    CALLBACK_NUMBERS = 1 << CALLBACK_BITS,
    CALLBACK_PROBES = 16,
    NO_CALLBACK_NUMBER = CALLBACK_NUMBERS,
};

typedef void (*release_hook)(void *arg, tick_end why);

/* A hash table from which nothing is ever removed. A zeroed table is empty. Accesses are relaxed,
 * because a number reaches other threads through a slot, whose word orders them. A timer with no
 * release may use any number that has the timer's callback. */
struct callbacks {
    _Atomic tick_callback by_number[CALLBACK_NUMBERS];
    _Atomic release_hook releases[CALLBACK_NUMBERS];
};

HOT tick_callback callback_numbered(const struct callbacks *callbacks, uint32_t number) {
    return atomic_load_explicit(&callbacks->by_number[number], memory_order_relaxed);
}

HOT release_hook release_numbered(const struct callbacks *callbacks, uint32_t number) {
    return atomic_load_explicit(&callbacks->releases[number], memory_order_relaxed);
}

/* Returns the number that the pair gets, unless another pair took that number first. */
HOT uint32_t callback_hash(tick_callback callback, release_hook release) {
    const uint64_t hash = ((uintptr_t)callback + (uintptr_t)release) * GOLDEN_RATIO;
    return (uint32_t)(hash >> (WORD_BITS - CALLBACK_BITS));
}

HOT bool callback_has_number(const struct callbacks *callbacks, uint32_t number,
                             tick_callback callback, release_hook release) {
    return callback_numbered(callbacks, number) == callback &&
           (release == NULL || release_numbered(callbacks, number) == release);
}

/* Finds or assigns the pair's number. Returns NO_CALLBACK_NUMBER if other pairs have taken all
 * CALLBACK_PROBES numbers that this pair could have. */
static inline uint32_t callback_number(struct callbacks *callbacks, tick_callback callback,
                                       release_hook release) {
    const uint32_t first = callback_hash(callback, release);
    for (uint32_t probe = 0; probe < CALLBACK_PROBES; probe++) {
        const uint32_t number = (first + probe) % CALLBACK_NUMBERS;
        if (callback_numbered(callbacks, number) == NULL) {
            atomic_compare_exchange_strong_explicit(&callbacks->by_number[number],
                                                    &(tick_callback){NULL}, callback,
                                                    memory_order_relaxed, memory_order_relaxed);
        }
        if (release != NULL && callback_numbered(callbacks, number) == callback &&
            release_numbered(callbacks, number) == NULL) {
            atomic_compare_exchange_strong_explicit(&callbacks->releases[number],
                                                    &(release_hook){NULL}, release,
                                                    memory_order_relaxed, memory_order_relaxed);
        }
        if (callback_has_number(callbacks, number, callback, release)) {
            return number;
        }
    }
    return NO_CALLBACK_NUMBER;
}

#endif
