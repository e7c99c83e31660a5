/* What every kind of pool has: its owner's functions, the run queue, and the counts of jobs. */
#ifndef EXECUTOR_POOL_H
#define EXECUTOR_POOL_H

#include "executor/run_queue.h"
#include "platform/memory.h"

struct pool_config {
    struct memory *memory;
    uint32_t workers; /* 0 if the threads are the host's. */
    size_t stack_size;
    /* With no workers and without this, jobs wait for threads to come for them: see pollers.h. */
    void (*host_submit)(void *host, void (*run)(void *job), void *job);
    void *host;

    /* The owner's functions, each of which is passed `owner`. */
    void (*thread_started)(void *owner, enum priority least, uint32_t index);
    /* Takes the job's items until none is left, and returns false if all were stale. It may end its
     * thread instead. */
    bool (*run)(void *owner, struct job *job);
    /* Whether running the job would do nothing. The run queue may be locked. */
    bool (*is_stale)(void *owner, const struct job *job);
    /* Returns a copy of the job without its stale items, in memory that is densely used, or null.
     * The run queue is locked. */
    struct job *(*repack)(void *owner, const struct job *job);
    void (*dispose)(void *owner, struct job *job);
    void *owner;
};

struct pool {
    struct run_queue queue;
    struct pool_config config;
    bool is_inherited; /* This is the child of a fork, where any lock may be held for ever. */

    /* Jobs not yet disposed of, and calls of host_submit in progress, above a bit for waiters. */
    alignas(CACHE_LINE) _Atomic uint32_t outstanding;
    _Atomic bool refusing; /* Relaxed: see executor_submit. */
    /* Statistics, so relaxed. */
    _Atomic int64_t backlog;             /* Items of the jobs that no thread has begun. */
    _Atomic int64_t at_host[PRIORITIES]; /* Jobs in the host's own queue. */
};

enum { OUTSTANDING_AWAITED = 1, OUTSTANDING_ONE = 2 };

static inline void pool_hold(struct pool *pool) {
    atomic_fetch_add(&pool->outstanding, OUTSTANDING_ONE);
}

/* The pool may be freed as soon as the count falls, so the bit is read in the same step. */
static inline void pool_drop(struct pool *pool) {
    _Atomic uint32_t *outstanding = &pool->outstanding;
    if (atomic_fetch_sub(outstanding, OUTSTANDING_ONE) == (OUTSTANDING_ONE | OUTSTANDING_AWAITED)) {
        park_wake_all(outstanding);
    }
}

static inline void pool_count_backlog(struct pool *pool, int64_t items) {
    atomic_fetch_add_explicit(&pool->backlog, items, memory_order_relaxed);
}

static inline void pool_dispose(struct pool *pool, struct job *job) {
    pool->config.dispose(pool->config.owner, job);
    pool_drop(pool);
}

#endif
