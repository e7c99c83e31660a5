/* A mutex made of one word, on which waiting threads park. It is the same on every system, is
 * unlocked when zeroed, and needs no destroying. */
#ifndef PLATFORM_MUTEX_H
#define PLATFORM_MUTEX_H

#include "platform/clock.h"
#include "platform/park.h"
#include "platform/sanitizer.h"
#include "platform/tuning.h"

/* MUTEX_WANTED means that the mutex is held and a thread may be parked on it. */
enum { MUTEX_FREE, MUTEX_HELD, MUTEX_WANTED };

struct mutex {
    _Atomic uint32_t state;
};

static inline void mutex_lock(struct mutex *mutex) {
    sanitizer_ignore_begin();
    for (uint32_t round = 0; round < MUTEX_SPINS; round++) {
        if (atomic_compare_exchange_strong(&mutex->state, &(uint32_t){MUTEX_FREE}, MUTEX_HELD)) {
            return;
        }
        park_backoff(round);
    }
    while (atomic_exchange(&mutex->state, MUTEX_WANTED) != MUTEX_FREE) {
        park_wait(&mutex->state, MUTEX_WANTED, TIME_NEVER);
    }
}

static inline void mutex_unlock(struct mutex *mutex) {
    if (atomic_exchange(&mutex->state, MUTEX_FREE) == MUTEX_WANTED) {
        park_wake_one(&mutex->state);
    }
    sanitizer_ignore_end();
}

#endif
