/* Runs jobs: on a fixed pool of workers, on a pool of the host's, or on threads that come to take
 * them. It knows nothing of timers. */
#ifndef EXECUTOR_EXECUTOR_H
#define EXECUTOR_EXECUTOR_H

#include "executor/workers.h"

struct executor {
    struct pool pool;
    struct workers workers;
    /* Jobs that the purge in progress has yet to visit, at most. Lowered under the run queue's
     * lock. Relaxed: it publishes nothing. */
    _Atomic size_t unpurged;
};

/* `executor` is zeroed. Returns 0 or a negative errno; either way executor_destroy is due. */
int executor_start(struct executor *executor, const struct pool_config *config);

/* Blocks for every job, then ends the workers. No submit is in progress or follows. */
void executor_destroy(struct executor *executor);

/* This is 0 if the threads are the host's. A job may then have only one item, since those threads
 * cannot join each other's jobs. */
static inline uint32_t executor_workers(const struct executor *executor) {
    return executor->pool.config.workers;
}

/* Whether this is a fixed pool that has yet to start its thread for urgent jobs. */
static inline bool executor_lacks_urgent_thread(const struct executor *executor) {
    return executor_workers(executor) != 0 &&
           !atomic_load_explicit(&executor->workers.has_urgent_thread, memory_order_relaxed);
}

/* Says whether a job is about to be submitted, so that a worker should be awake for it. */
static inline void executor_expect(struct executor *executor, bool expecting) {
    idlers_expect(&executor->workers.idle[PRIORITY_ORDINARY], expecting);
}

/* Takes over the job until `dispose`. The host's pool may run it inside this call. */
void executor_submit(struct executor *executor, struct job *job);

/* Begins a purge, unless one is in progress or no job waits. A purge visits each waiting job, and
 * drops it if it is stale or else repacks it. The host's own queue is out of reach. */
void executor_begin_purge(struct executor *executor);

/* Goes on with the purge for about `budget` items, and returns how many it has looked at. */
size_t executor_purge(struct executor *executor, size_t budget);

static inline bool executor_is_purging(const struct executor *executor) {
    return atomic_load_explicit(&executor->unpurged, memory_order_relaxed) != 0;
}

/* Disposes of the jobs that wait, and of those that are submitted from now on, without running
 * them. A submit that is in progress may still leave one, which a further call disposes of. */
void executor_refuse(struct executor *executor);

/* For the child of a fork: a job that was running on this thread will be the last. */
static inline void executor_mark_inherited(struct executor *executor) {
    executor->pool.is_inherited = true;
    executor_expect(executor, false);
}

static inline bool executor_is_idle(const struct executor *executor) {
    return atomic_load(&executor->pool.outstanding) < OUTSTANDING_ONE;
}

/* Blocks until no job is outstanding, or returns false at the monotonic instant `limit`. */
bool executor_await(struct executor *executor, int64_t limit);

/* Items of the jobs that no thread has begun. */
static inline size_t executor_items_waiting(const struct executor *executor) {
    return (size_t)time_max(atomic_load_explicit(&executor->pool.backlog, memory_order_relaxed), 0);
}

/* Items that no thread has reached, in running jobs too. */
uint64_t executor_backlog(const struct executor *executor);

static inline size_t executor_jobs_at_host(const struct executor *executor,
                                           enum priority priority) {
    return (size_t)atomic_load_explicit(&executor->pool.at_host[priority], memory_order_relaxed);
}

#endif
