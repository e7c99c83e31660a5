/* A mutex that some threads take ahead of the others. A plain mutex is not fair: threads that take
 * it again and again can keep a sleeping one out for many time slices. */
#ifndef PLATFORM_RANKED_MUTEX_H
#define PLATFORM_RANKED_MUTEX_H

#include "platform/mutex.h"

/* Ready when zeroed. Either kind of holder unlocks `mutex` itself. */
struct ranked_mutex {
    struct mutex mutex;
    /* Counts the threads in ranked_mutex_lock_first. It is only a hint. */
    _Atomic uint32_t waiting;
};

/* Lets go any thread that stands back. This is for the child of a fork, where the threads that were
 * waiting are gone. */
static inline void ranked_mutex_forget_waiters(struct ranked_mutex *lock) {
    atomic_store_explicit(&lock->waiting, 0, memory_order_relaxed);
}

static inline void ranked_mutex_stand_back(const struct ranked_mutex *lock) {
    for (uint32_t round = 0; atomic_load_explicit(&lock->waiting, memory_order_relaxed) != 0;
         round++) {
        park_backoff(round);
    }
}

/* This is for the few threads that keep deadlines. Each lets one that is already waiting go ahead,
 * so two of them take turns. */
static inline void ranked_mutex_lock_first(struct ranked_mutex *lock) {
    ranked_mutex_stand_back(lock);
    atomic_fetch_add_explicit(&lock->waiting, 1, memory_order_relaxed);
    mutex_lock(&lock->mutex);
    atomic_fetch_sub_explicit(&lock->waiting, 1, memory_order_relaxed);
}

static inline void ranked_mutex_lock_last(struct ranked_mutex *lock) {
    ranked_mutex_stand_back(lock);
    mutex_lock(&lock->mutex);
}

#endif
