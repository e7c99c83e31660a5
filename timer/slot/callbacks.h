/* Numbers for callbacks. A program has few pairs of a callback and a release, so a slot holds a
 * short number instead of two pointers, and two slots fit a cache line. Any thread may call. */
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

/* A hash table that only fills. Empty when zeroed. Relaxed: a number travels through its slot.
 * A timer with no release may have any number with its callback. */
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

/* The number that a pair has unless another had it first. */
HOT uint32_t callback_hash(tick_callback callback, release_hook release) {
    const uint64_t hash = ((uintptr_t)callback + (uintptr_t)release) * GOLDEN_RATIO;
    return (uint32_t)(hash >> (WORD_BITS - CALLBACK_BITS));
}

HOT bool callback_has_number(const struct callbacks *callbacks, uint32_t number,
                             tick_callback callback, release_hook release) {
    return callback_numbered(callbacks, number) == callback &&
           (release == NULL || release_numbered(callbacks, number) == release);
}

/* The pair's number, or NO_CALLBACK_NUMBER if others have taken all that it could have. */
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
