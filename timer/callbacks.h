/* Numbers for callbacks. A program has few, so a slot holds a short number instead of a pointer,
 * and two slots fit a cache line. Any thread may call. */
#ifndef TIMER_CALLBACKS_H
#define TIMER_CALLBACKS_H

#include <stdatomic.h>
#include <tickpool.h>

#include "platform/compiler.h"

enum {
    CALLBACK_BITS = 10,
    CALLBACK_NUMBERS = 1 << CALLBACK_BITS,
    CALLBACK_PROBES = 16,
    NO_CALLBACK_NUMBER = CALLBACK_NUMBERS,
};

/* A hash table that only fills. Empty when zeroed. Relaxed: a number travels through its slot. */
struct callbacks {
    _Atomic tick_callback by_number[CALLBACK_NUMBERS];
};

HOT tick_callback callback_numbered(const struct callbacks *callbacks, uint32_t number) {
    return atomic_load_explicit(&callbacks->by_number[number], memory_order_relaxed);
}

/* The callback's number, or NO_CALLBACK_NUMBER if others have taken all that it could have. */
HOT uint32_t callback_number(struct callbacks *callbacks, tick_callback callback) {
    const uint64_t hash = (uintptr_t)callback * UINT64_C(0x9e3779b97f4a7c15);
    const uint32_t first = (uint32_t)(hash >> (64 - CALLBACK_BITS));
    if (LIKELY(callback_numbered(callbacks, first) == callback)) {
        return first;
    }
    for (uint32_t probe = 0; probe < CALLBACK_PROBES; probe++) {
        const uint32_t number = (first + probe) % CALLBACK_NUMBERS;
        tick_callback found = callback_numbered(callbacks, number);
        if (found == NULL &&
            atomic_compare_exchange_strong(&callbacks->by_number[number], &found, callback)) {
            return number;
        }
        if (found == callback) {
            return number;
        }
    }
    return NO_CALLBACK_NUMBER;
}

#endif
