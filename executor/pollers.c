/* Each job in this kind of pool has one item at most, so pollers never share a job. */
#include "executor/pollers.h"

struct job *pollers_take(struct pool *pool) {
    run_queue_lock(&pool->queue);
    struct job *job = run_queue_take_any_locked(&pool->queue);
    run_queue_unlock(&pool->queue);
    if (job != NULL) {
        pool_count_backlog(pool, -(int64_t)job_size(job));
    }
    return job;
}

void pollers_finish(struct pool *pool, struct job *job, bool was_stale) {
    if (job->kind.lane != 0) {
        run_queue_lock(&pool->queue);
        run_queue_finish_locked(&pool->queue, job, was_stale);
        run_queue_unlock(&pool->queue);
    }
    pool_dispose(pool, job);
}

bool pollers_have_work(struct pool *pool) {
    run_queue_lock(&pool->queue);
    const bool has_work = !ring_is_empty(&pool->queue.ready[PRIORITY_URGENT]) ||
                          !ring_is_empty(&pool->queue.ready[PRIORITY_ORDINARY]);
    run_queue_unlock(&pool->queue);
    return has_work;
}

size_t pollers_backlog(struct pool *pool) {
    run_queue_lock(&pool->queue);
    const size_t count = pool->queue.count;
    run_queue_unlock(&pool->queue);
    return count;
}
