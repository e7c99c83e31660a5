/* Every kind of pool has its owner's functions, a run queue, and counts of its jobs. */
#ifndef EXECUTOR_POOL_H
#define EXECUTOR_POOL_H

#include "executor/run_queue.h"
#include "platform/memory.h"

struct pool_config {
    struct memory *memory;
    uint32_t workers; /* The number of workers, which is 0 if the threads are the host's. */
    size_t stack_size;
    /* Submits a job to the host's pool. If this function is null and there are no workers, jobs
     * wait for threads to come for them: see pollers.h. */
    void (*host_submit)(void *host, void (*run)(void *job), void *job);
    void *host;

    /* The functions below are the owner's, and each is passed `owner`. */
    void (*thread_started)(void *owner, enum priority least, uint32_t index);
    /* Runs the job's items until none is left, and returns false if all were stale. The function
     * may end its thread instead of returning. */
    bool (*run)(void *owner, struct job *job);
    /* Returns whether running the job would do nothing. The caller may hold the run queue's
     * lock. */
    bool (*is_stale)(void *owner, const struct job *job);
    /* Returns a copy of the job without its stale items, packed together with other such copies, or
     * null if there is no memory. The caller holds the run queue's lock. */
    struct job *(*repack)(void *owner, const struct job *job);
    void (*dispose)(void *owner, struct job *job);
    void *owner;
};

struct pool {
    struct run_queue queue;
    struct pool_config config;
    /* This process is the child of a fork, where any lock may be held for ever. */
    bool is_inherited;

    /* Counts, in units of OUTSTANDING_ONE, the jobs that have not been disposed of and the loops
     * that are calling host_submit. The lowest bit, OUTSTANDING_AWAITED, says that a thread may be
     * waiting for the count to reach 0. */
    alignas(CACHE_LINE) _Atomic uint32_t outstanding;
    _Atomic bool refusing; /* This flag is relaxed: see executor_submit. */
    /* The next two counts are relaxed, since they only guide maintenance and statistics. */
    _Atomic int64_t backlog; /* The number of items in the jobs that no thread has begun. */
    _Atomic int64_t at_host[PRIORITIES]; /* The number of jobs in the host's own queue. */
};

enum { OUTSTANDING_AWAITED = 1, OUTSTANDING_ONE = 2 };

static inline void pool_hold(struct pool *pool) {
    atomic_fetch_add(&pool->outstanding, OUTSTANDING_ONE);
}

/* The pool may be freed as soon as the count falls, so OUTSTANDING_AWAITED is read in the same
 * atomic step. */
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
