/* The host's own queue stands in for the lists of ready jobs, so those lists are empty whenever the
 * run queue is unlocked. A job that has run submits the next job of its lane, and gives its thread
 * back to the host.
 *
 * The host may run a job inside `submit`. That job then leaves the next jobs of its lane to the
 * loop that called `submit`, so the stack does not grow with a lane's backlog. */
#include "executor/host_pool.h"

#include "platform/thread.h"

/* A submitter is the state of one loop that submits jobs to the host. */
struct submitter {
    struct pool *pool;
    struct ring jobs; /* The jobs that have been taken from the run queue, and not yet submitted. */
    uint32_t stale_jobs;
    struct submitter *outer;
};

/* The calling thread's innermost submitter, or null. */
static THREAD_LOCAL struct submitter *submitting;

static void host_job_run(void *job);

/* Moves every job that may start to the submitter's list, and unlocks the run queue. */
static void submitter_collect(struct submitter *submitter) {
    struct run_queue *queue = &submitter->pool->queue;
    for (struct job *job = NULL; (job = run_queue_take_any_locked(queue)) != NULL;) {
        job->pool = submitter->pool;
        ring_append(&submitter->jobs, &job->link);
    }
    run_queue_unlock(queue);
}

static void submitter_finish(struct submitter *submitter, struct job *job) {
    if (job->kind.lane != 0) {
        run_queue_lock(&submitter->pool->queue);
        run_queue_finish_locked(&submitter->pool->queue, job, false);
        submitter_collect(submitter);
    }
    pool_dispose(submitter->pool, job);
}

static void host_count(const struct job *job, int64_t change) {
    atomic_fetch_add_explicit(&job->pool->at_host[job->kind.priority], change,
                              memory_order_relaxed);
}

/* Returns whether to drop the job instead of submitting it. A stale job in a lane is dropped, so
 * that the lane does not wait while the job goes through the host's queue. One stale job in every
 * STALE_JOBS_PER_TURN is submitted anyway, so that the host gets its thread back. */
static bool submitter_drops(struct submitter *submitter, const struct job *job) {
    const struct pool *pool = submitter->pool;
    return atomic_load_explicit(&pool->refusing, memory_order_relaxed) ||
           (job->kind.lane != 0 && pool->config.is_stale(pool->config.owner, job) &&
            ++submitter->stale_jobs % STALE_JOBS_PER_TURN != 0);
}

static void submitter_loop(void *context) {
    struct submitter *submitter = context;
    struct pool *pool = submitter->pool;
    while (!ring_is_empty(&submitter->jobs) && !pool->is_inherited) {
        struct job *job = job_first(&submitter->jobs);
        ring_remove(&job->link);
        if (submitter_drops(submitter, job)) {
            pool_count_backlog(pool, -(int64_t)job_size(job));
            submitter_finish(submitter, job);
        } else {
            host_count(job, 1);
            pool->config.host_submit(pool->config.host, host_job_run, job);
        }
    }
}

/* Ends a submitter's loop. If a callback has ended the thread inside `submit`, there may still be
 * jobs to submit, so the loop is run again first. */
static void submitter_end(void *context) {
    struct submitter *submitter = context;
    submitter_loop(submitter);
    submitting = submitter->outer;
    /* A thread that waits for the service acquires this key, and may then destroy the host's
     * pool. */
    sanitizer_release(submitter->pool);
    pool_drop(submitter->pool);
}

/* The loop is counted in `outstanding` as a job is, because the host may destroy its pool as soon
 * as a wait for the service returns. */
static void submitter_run(struct submitter *submitter) {
    if (!ring_is_empty(&submitter->jobs)) {
        pool_hold(submitter->pool);
        submitter->outer = submitting;
        submitting = submitter;
        thread_guard(submitter_loop, submitter_end, submitter);
        submitter_end(submitter);
    }
}

struct host_turn {
    struct job *job;
    struct submitter *submitter; /* The loop whose `submit` is running the job, or null. */
};

/* `submitting` is cleared while the job runs. Otherwise jobs that the host runs inside the callback
 * would leave their lanes' next jobs to a loop that is itself waiting for the callback. */
static void host_turn_take(void *context) {
    struct job *job = ((struct host_turn *)context)->job;
    submitting = NULL;
    job->pool->config.run(job->pool->config.owner, job);
}

static void host_turn_end(void *context) {
    const struct host_turn *turn = context;
    struct pool *pool = turn->job->pool;
    struct submitter own = {.pool = pool};
    ring_init(&own.jobs);
    submitting = turn->submitter;
    if (!pool->is_inherited) {
        submitter_finish(submitting != NULL && submitting->pool == pool ? submitting : &own,
                         turn->job);
        submitter_run(&own);
    }
}

static void host_job_run(void *job) {
    struct host_turn turn = {job, submitting};
    host_count(turn.job, -1);
    pool_count_backlog(turn.job->pool, -(int64_t)job_size(turn.job));
    thread_guard(host_turn_take, host_turn_end, &turn);
    host_turn_end(&turn);
}

void host_pool_submit(struct pool *pool, struct job *job) {
    struct submitter submitter = {.pool = pool};
    ring_init(&submitter.jobs);
    run_queue_lock_first(&pool->queue);
    run_queue_add_locked(&pool->queue, job);
    submitter_collect(&submitter);
    submitter_run(&submitter);
}
