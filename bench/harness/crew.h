/* A crew of threads that repeat a batch of operations for a bounded time. They write to no shared
 * cache line: each publishes its own count, once a batch. */
#ifndef BENCH_CREW_H
#define BENCH_CREW_H

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "bench/harness/basics.h"
#include "bench/harness/step.h"

enum { CREW_MAX = 64, BATCH = 1000 };

struct hand {
    alignas(APART) _Atomic int64_t done; /* Operations so far. Written by the hand's thread. */
    struct crew *crew;
    int index;
    uint64_t seed;
    pthread_t thread;
};

struct crew {
    /* Set by the caller. `work` sets itself up, calls hand_ready, and then does BATCH operations
     * at a time for as long as hand_next says so. */
    const struct run *run;
    void (*work)(struct hand *hand);
    void *job;

    _Atomic bool stopping;
    pthread_barrier_t ready;
    struct hand hands[CREW_MAX];
};

/* Starts run->threads hands, and returns when all are ready. */
void crew_start(struct crew *crew);

/* Joins the hands, and returns how many operations they did. */
int64_t crew_stop(struct crew *crew);

/* Starts the crew, lets it warm up, times one phase and stops it. Records "rate": operations and
 * their time, and "resident": pairs of a time and the process's memory. */
void crew_measure(struct crew *crew);

void hand_ready(struct hand *hand);

/* Counts a finished batch, and tells whether to do another. */
static inline bool hand_next(struct hand *hand) {
    const int64_t done = atomic_load_explicit(&hand->done, memory_order_relaxed);
    atomic_store_explicit(&hand->done, done + BATCH, memory_order_relaxed);
    return !atomic_load_explicit(&hand->crew->stopping, memory_order_relaxed);
}

/* Starts a thread that lasts as long as the process. */
void thread_launch(void *(*body)(void *));

#endif
