/* The executor runs jobs on one of three kinds of pool: the service's own workers, a pool of the
 * host's, or host threads that come to take jobs. The executor knows nothing of timers. */
#ifndef EXECUTOR_EXECUTOR_H
#define EXECUTOR_EXECUTOR_H

#include "executor/workers.h"

struct executor {
    struct pool pool;
    struct workers workers;
    /* The purge in progress has at most this many jobs still to visit. The count is lowered under
     * the run queue's lock. It is relaxed, since it publishes nothing. */
    _Atomic size_t unpurged;
};

/* The caller has zeroed `executor`. Returns 0 or a negative errno; either way the caller must call
 * executor_destroy later. */
int executor_start(struct executor *executor, const struct pool_config *config);

/* Blocks until every job has been disposed of, and then ends the workers. No call of
 * executor_submit may be in progress or follow. */
void executor_destroy(struct executor *executor);

/* Returns the number of the service's own workers, which is 0 if the threads are the host's. A job
 * may then have only one item, since the host's threads cannot join each other's jobs. */
static inline uint32_t executor_workers(const struct executor *executor) {
    return executor->pool.config.workers;
}

/* Returns whether the pool has its own workers, but has yet to start the urgent thread. */
static inline bool executor_lacks_urgent_thread(const struct executor *executor) {
    return executor_workers(executor) != 0 &&
           !atomic_load_explicit(&executor->workers.has_urgent_thread, memory_order_relaxed);
}

/* Tells the pool whether a job is about to be submitted, so that a worker can stay awake for the
 * job. */
static inline void executor_expect(struct executor *executor, bool expecting) {
    idlers_expect(&executor->workers.idle[PRIORITY_ORDINARY], expecting);
}

/* The executor owns the job from this call until it calls the config's `dispose`. A host's pool may
 * run the job inside this call. */
void executor_submit(struct executor *executor, struct job *job);

/* Begins a purge, unless one is in progress or no job waits. A purge visits each job in the run
 * queue, and drops the job if it is stale or else repacks it. A purge cannot reach the jobs in the
 * host's own queue. */
void executor_begin_purge(struct executor *executor);

/* Goes on with the purge for about `budget` jobs and items, and returns how many it has looked
 * at. */
size_t executor_purge(struct executor *executor, size_t budget);

static inline bool executor_is_purging(const struct executor *executor) {
    return atomic_load_explicit(&executor->unpurged, memory_order_relaxed) != 0;
}

/* Disposes of the jobs that wait, and of the jobs that are submitted from now on, without running
 * them. A submit that is in progress may still leave a job behind, which a further call disposes
 * of. */
void executor_refuse(struct executor *executor);

/* Tells the executor that this process is the child of a fork. If a job was running on the calling
 * thread, no other job runs after it. */
static inline void executor_mark_inherited(struct executor *executor) {
    executor->pool.is_inherited = true;
    executor_expect(executor, false);
    ranked_mutex_forget_waiters(&executor->pool.queue.lock);
}

static inline bool executor_is_idle(const struct executor *executor) {
    return atomic_load(&executor->pool.outstanding) < OUTSTANDING_ONE;
}

/* Blocks until no job is outstanding, and returns true. Returns false if the monotonic instant
 * `limit` comes first. */
bool executor_await(struct executor *executor, int64_t limit);

/* Returns the number of items in the jobs that no thread has begun. */
static inline size_t executor_items_waiting(const struct executor *executor) {
    return (size_t)time_max(atomic_load_explicit(&executor->pool.backlog, memory_order_relaxed), 0);
}

/* Returns the number of items that no thread has reached, including those in running jobs. */
uint64_t executor_backlog(const struct executor *executor);

static inline size_t executor_jobs_at_host(const struct executor *executor,
                                           enum priority priority) {
    return (size_t)atomic_load_explicit(&executor->pool.at_host[priority], memory_order_relaxed);
}

#endif
