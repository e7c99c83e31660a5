/* The parts of the executor that work the same way on every kind of pool. */
#include "executor/executor.h"

#include "executor/host_pool.h"

int executor_start(struct executor *executor, const struct pool_config *config) {
    executor->pool.config = *config;
    run_queue_init(&executor->pool.queue);
    return config->workers != 0 ? workers_start(&executor->workers, &executor->pool) : 0;
}

void executor_destroy(struct executor *executor) {
    executor_await(executor, TIME_NEVER);
    if (executor_workers(executor) != 0) {
        workers_join(&executor->workers);
    }
}

/* A job that is submitted during a stop is either refused or waited for:
 *
 *  submitter                   stopper
 *  raise `outstanding`         store `refusing`
 *  load `refusing`             mark `outstanding` as awaited
 *
 * If the mark comes first, it publishes `refusing` to the submitter. If not, the stopper finds the
 * job counted in `outstanding`. */
void executor_submit(struct executor *executor, struct job *job) {
    struct pool *pool = &executor->pool;
    pool_hold(pool);
    if (atomic_load_explicit(&pool->refusing, memory_order_relaxed)) {
        job_close(job);
        pool_dispose(pool, job);
        return;
    }
    pool_count_backlog(pool, job_size(job));
    if (executor_workers(executor) != 0) {
        workers_submit(&executor->workers, job);
    } else if (pool->config.host_submit != NULL) {
        host_pool_submit(pool, job);
    } else {
        run_queue_push(&pool->queue, job);
    }
}

/* Drops a waiting job if it is stale or the pool refuses jobs, and otherwise replaces the job with
 * a repacked copy. Returns how many items the job had. */
static uint32_t job_purge_locked(struct pool *pool, struct job *job) {
    const struct pool_config *config = &pool->config;
    job_close(job);
    const uint32_t count = job_size(job);
    const bool is_stale = atomic_load_explicit(&pool->refusing, memory_order_relaxed) ||
                          config->is_stale(config->owner, job);
    struct job *copy = is_stale ? NULL : config->repack(config->owner, job);
    if (is_stale) {
        run_queue_replace_locked(&pool->queue, job, NULL);
        pool_count_backlog(pool, -(int64_t)count);
        pool_dispose(pool, job);
    } else if (copy != NULL) {
        run_queue_replace_locked(&pool->queue, job, copy);
        pool_count_backlog(pool, (int64_t)job_size(copy) - count);
        config->dispose(config->owner, job);
    }
    return count;
}

void executor_begin_purge(struct executor *executor) {
    if (executor_items_waiting(executor) > 0) {
        atomic_compare_exchange_strong_explicit(&executor->unpurged, &(size_t){0}, SIZE_MAX,
                                                memory_order_relaxed, memory_order_relaxed);
    }
}

/* The signal at the end is for a pool with one worker. That worker may have been waiting for the
 * lane of a job that the purge has dropped. */
size_t executor_purge(struct executor *executor, size_t budget) {
    if (!executor_is_purging(executor)) {
        return 0;
    }
    struct run_queue *queue = &executor->pool.queue;
    run_queue_lock_first(queue);
    size_t left = atomic_load_explicit(&executor->unpurged, memory_order_relaxed);
    size_t spent = 0;
    for (left = left < queue->count ? left : queue->count; left > 0 && spent < budget; left--) {
        spent += 1 + job_purge_locked(&executor->pool, run_queue_visit_locked(queue));
    }
    atomic_store_explicit(&executor->unpurged, left, memory_order_relaxed);
    run_queue_unlock(queue);
    idlers_signal(&executor->workers.idle[PRIORITY_ORDINARY]);
    return spent;
}

void executor_refuse(struct executor *executor) {
    struct run_queue *queue = &executor->pool.queue;
    atomic_store_explicit(&executor->pool.refusing, true, memory_order_relaxed);
    run_queue_lock(queue);
    while (queue->count > 0) {
        job_purge_locked(&executor->pool, run_queue_visit_locked(queue));
    }
    run_queue_unlock(queue);
}

/* OUTSTANDING_AWAITED is never cleared. That costs little, because a service whose executor is
 * awaited is either stopping or on the manual clock. */
bool executor_await(struct executor *executor, int64_t limit) {
    _Atomic uint32_t *outstanding = &executor->pool.outstanding;
    for (;;) {
        const uint32_t seen =
            atomic_fetch_or(outstanding, OUTSTANDING_AWAITED) | OUTSTANDING_AWAITED;
        if (seen == OUTSTANDING_AWAITED) {
            return true;
        }
        if (!park_wait(outstanding, seen, limit)) {
            return false;
        }
    }
}

uint64_t executor_backlog(const struct executor *executor) {
    /* The cast drops const only so that workers_items_left can take the lock. */
    struct workers *workers = (struct workers *)&executor->workers;
    return executor_items_waiting(executor) +
           (executor_workers(executor) != 0 ? workers_items_left(workers) : 0);
}
