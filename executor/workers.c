/* A worker takes one job from the run queue, runs it, and comes back for the next.
 *
 * A job with several items is shared with other workers while it runs, so that a slow callback
 * holds up no other callback. Other workers join the job when they have nothing else to do, or when
 * the job has outlasted two turns for each worker. Under load a job therefore stays on one
 * processor, and only a bounded number of later jobs overtake it.
 *
 * A worker that takes a job that it submitted itself, and leaves no other work behind, may go on
 * adding items to that job while running it, until other work arrives. So a chain of posts skips
 * the run queue. */
#include "executor/workers.h"

#include <errno.h>

#include "platform/thread.h"

enum { OVERTAKING_TURNS = 2 };

struct worker {
    alignas(CACHE_LINE) struct job *job; /* The job that the worker is running. */
    struct workers *workers;
    /* The running job if the worker may still add items to it, and otherwise null. */
    struct job *growing;
    /* The count of events that the ordinary idlers will show as long as no other work arrives. */
    uint32_t events;
    uint32_t woken_at;   /* idlers_wait keeps its state for this thread here. */
    enum priority least; /* The lowest priority of the jobs that this thread runs. */
    struct thread thread;
};

/* The calling thread's worker, in whichever pool, or null if the thread is not a worker. */
static THREAD_LOCAL struct worker *this_worker;

/* Makes an idle thread look for a job of that priority. For an urgent job that is the urgent thread
 * if it is idle, and otherwise a worker. */
static void workers_signal(struct workers *workers, enum priority priority) {
    idlers_signal(&workers->idle[priority]);
    if (priority == PRIORITY_URGENT && !idlers_exist(&workers->idle[priority])) {
        idlers_signal(&workers->idle[PRIORITY_ORDINARY]);
    }
}

/* An urgent job skips the MPSC queue. In that queue an unfinished push of an ordinary job could
 * hide the urgent job, and the signal that follows that push does not reach the urgent thread.
 *
 * While every worker is blocked, no worker empties the MPSC queue, so submitters empty it once in
 * every ARRIVALS_MOST signals. Otherwise an urgent job would have to wait while any number of
 * ordinary jobs were moved out of that queue. */
void workers_submit(struct workers *workers, struct job *job) {
    struct run_queue *queue = &workers->pool->queue;
    if (job->kind.priority == PRIORITY_URGENT) {
        run_queue_lock_first(queue);
        run_queue_add_locked(queue, job);
        run_queue_unlock(queue);
        workers_signal(workers, PRIORITY_URGENT);
        return;
    }
    run_queue_push(queue, job);
    if (idlers_signal(&workers->idle[PRIORITY_ORDINARY]) % ARRIVALS_MOST == ARRIVALS_MOST - 1) {
        run_queue_lock_first(queue);
        run_queue_unlock(queue);
    }
}

void workers_open_job(struct job *job) {
    job->shared.submitter = this_worker;
    atomic_init(&job->items.count, job_size(job) | ITEMS_OPEN);
}

static bool job_is_own(const struct job *job) {
    return job_is_open(job) && job->shared.submitter == this_worker;
}

/* A callback that adds an item to its own running job may go on to block, so another worker is
 * signalled to join the job. */
bool workers_extend_job(struct workers *workers, struct job *job, uint32_t item) {
    const bool is_running = this_worker != NULL && job == this_worker->growing;
    if (!job_is_own(job) ||
        (is_running && idlers_events(&workers->idle[PRIORITY_ORDINARY]) != this_worker->events) ||
        !job_extend(job, item)) {
        return false;
    }
    if (is_running) {
        this_worker->events++;
        workers_signal(workers, PRIORITY_ORDINARY);
    } else {
        pool_count_backlog(workers->pool, 1);
    }
    return true;
}

/* ---- Turns ---- */

static void queue_lock_for(const struct worker *worker) {
    struct run_queue *queue = &worker->workers->pool->queue;
    if (worker->least == PRIORITY_URGENT) {
        run_queue_lock_first(queue);
    } else {
        run_queue_lock(queue);
    }
}

/* Returns the oldest running job that has items left, or null. */
static struct job *begun_first_locked(struct workers *workers, enum priority priority) {
    const struct ring *begun = &workers->begun[priority];
    for (const struct ring *link = begun; link->next != begun; link = link->next) {
        if (items_left(&job_first(link)->items) > 0) {
            return job_first(link);
        }
    }
    return NULL;
}

static void job_share_locked(struct workers *workers, struct job *job) {
    job->is_shared = true;
    job->shared.workers = 1;
    job->shared.first_turn = workers->turns;
    ring_append(&workers->begun[job->kind.priority], &job->link);
}

/* Takes the next ready job, or returns null. With one worker, the next job may be waiting for its
 * lane. If that job is stale it will run nothing, so it is taken without its lane. */
static struct job *ready_take_locked(struct pool *pool, enum priority priority) {
    struct job *job = run_queue_take_locked(&pool->queue, priority);
    const struct ring *ready = &pool->queue.ready[priority];
    if (job == NULL && !ring_is_empty(ready) &&
        pool->config.is_stale(pool->config.owner, job_first(ready))) {
        job_first(ready)->kind.lane = 0;
        job = run_queue_take_locked(&pool->queue, priority);
    }
    return job;
}

static struct job *turn_begin_locked(struct workers *workers, enum priority priority) {
    struct pool *pool = workers->pool;
    struct job *begun = begun_first_locked(workers, priority);
    const bool may_overtake = begun == NULL || workers->turns - begun->shared.first_turn <=
                                                   OVERTAKING_TURNS * pool->config.workers;
    struct job *job = may_overtake ? ready_take_locked(pool, priority) : NULL;
    if (job != NULL) {
        if (!job_is_own(job)) {
            job_close(job);
        }
        pool_count_backlog(pool, -(int64_t)job_size(job));
        if (job_size(job) > 1) {
            job_share_locked(workers, job);
        }
    } else if (begun != NULL) {
        job = begun;
        job_close(job);
        job->shared.workers++;
    }
    workers->turns += job != NULL;
    return job;
}

static bool has_work_locked(struct workers *workers, enum priority priority) {
    return !ring_is_empty(&workers->pool->queue.ready[priority]) ||
           begun_first_locked(workers, priority) != NULL;
}

/* Returns a job for the worker to run, or null, and signals other threads if work is left. If a
 * worker finds no job, no other worker could run one either, so none is signalled. `seen` is the
 * count of events from before this call. */
static struct job *turn_begin(struct worker *worker, uint32_t seen) {
    struct workers *workers = worker->workers;
    queue_lock_for(worker);
    struct job *job = turn_begin_locked(workers, PRIORITY_URGENT);
    if (job == NULL && worker->least == PRIORITY_ORDINARY) {
        job = turn_begin_locked(workers, PRIORITY_ORDINARY);
    }
    const bool leaves_urgent = has_work_locked(workers, PRIORITY_URGENT);
    const bool leaves_ordinary = has_work_locked(workers, PRIORITY_ORDINARY) &&
                                 (job != NULL || worker->least == PRIORITY_URGENT);
    /* A job with several items has been shared already, and counts as work that is left. */
    worker->growing =
        job != NULL && job_is_open(job) && !leaves_urgent && !leaves_ordinary ? job : NULL;
    worker->events = seen;
    if (worker->growing != NULL) {
        job_share_locked(workers, job);
    } else if (job != NULL) {
        job_close(job);
    }
    run_queue_unlock(&workers->pool->queue);
    if (leaves_urgent) {
        workers_signal(workers, PRIORITY_URGENT);
    }
    if (leaves_ordinary) {
        workers_signal(workers, PRIORITY_ORDINARY);
    }
    return job;
}

/* Ends the worker's turn on its job. The jobs that become ready here need no signal, since the
 * thread goes on to turn_begin. */
static void turn_end(struct worker *worker, bool was_stale) {
    struct pool *pool = worker->workers->pool;
    struct job *job = worker->job;
    bool is_last = true;
    worker->growing = NULL;
    if (job->kind.lane != 0 || job->is_shared) {
        queue_lock_for(worker);
        if (job->kind.lane != 0) {
            run_queue_finish_locked(&pool->queue, job, was_stale);
        } else {
            job_close(job);
            ring_remove(&job->link);
            is_last = --job->shared.workers == 0;
        }
        run_queue_unlock(&pool->queue);
    }
    if (is_last) {
        pool_dispose(pool, job);
    }
}

/* Blocks until there is a job to run, and returns the job. Returns null once the pool is closed. */
static struct job *turn_await(struct worker *worker) {
    struct idlers *idlers = &worker->workers->idle[worker->least];
    for (;;) {
        const uint32_t seen = idlers_events(idlers);
        if (atomic_load_explicit(&worker->workers->closed, memory_order_relaxed)) {
            idlers_signal(idlers);
            return NULL;
        }
        struct job *job = turn_begin(worker, seen);
        if (job != NULL) {
            return job;
        }
        idlers_wait(idlers, seen, &worker->woken_at);
    }
}

uint64_t workers_items_left(struct workers *workers) {
    uint64_t left = 0;
    run_queue_lock(&workers->pool->queue);
    for (const struct ring *begun = workers->begun; begun != workers->begun + PRIORITIES; begun++) {
        for (const struct ring *link = begun; link->next != begun; link = link->next) {
            left += items_left(&job_first(link)->items);
        }
    }
    run_queue_unlock(&workers->pool->queue);
    return left;
}

/* ---- Threads ---- */

static void worker_main(void *context) {
    struct worker *worker = context;
    const struct pool_config *config = &worker->workers->pool->config;
    config->thread_started(config->owner, worker->least,
                           (uint32_t)(worker - worker->workers->threads) % config->workers);
    this_worker = worker;
    /* A worker that has a job already is a new thread, which replaces one that ended inside that
     * job. */
    if (worker->job != NULL) {
        if (items_left(&worker->job->items) > 0) {
            config->run(config->owner, worker->job);
        }
        turn_end(worker, false);
    }
    while ((worker->job = turn_await(worker)) != NULL) {
        turn_end(worker, !config->run(config->owner, worker->job));
    }
}

static size_t threads_size(const struct pool_config *config) {
    return (config->workers + 1) * sizeof(struct worker);
}

int workers_start(struct workers *workers, struct pool *pool) {
    const struct pool_config *config = &pool->config;
    workers->pool = pool;
    ring_init(&workers->begun[PRIORITY_ORDINARY]);
    ring_init(&workers->begun[PRIORITY_URGENT]);
    workers->threads = memory_allocate(config->memory, threads_size(config), CACHE_LINE);
    if (workers->threads == NULL) {
        return -ENOMEM;
    }
    int error = 0;
    for (uint32_t i = 0; i <= config->workers; i++) {
        struct worker *worker = &workers->threads[i];
        *worker = (struct worker){.workers = workers,
                                  .thread = {.name = "tick-worker",
                                             .stack_size = config->stack_size,
                                             .body = worker_main,
                                             .context = worker}};
        error = error != 0 || i == config->workers ? error : thread_start(&worker->thread);
    }
    return error;
}

bool workers_start_urgent(struct workers *workers) {
    mutex_lock(&workers->urgent_lock);
    bool started = atomic_load_explicit(&workers->has_urgent_thread, memory_order_relaxed);
    if (!started) {
        struct worker *worker = &workers->threads[workers->pool->config.workers];
        worker->least = PRIORITY_URGENT;
        worker->thread.name = "tick-urgent";
        worker->thread.sibling = &workers->threads[0].thread;
        started = thread_start(&worker->thread) == 0;
        atomic_store_explicit(&workers->has_urgent_thread, started, memory_order_relaxed);
    }
    mutex_unlock(&workers->urgent_lock);
    return started;
}

bool workers_outrank_caller(const struct workers *workers) {
    return thread_is_outranked_by(&workers->threads[0].thread);
}

void workers_join(struct workers *workers) {
    const struct pool_config *config = &workers->pool->config;
    atomic_store_explicit(&workers->closed, true, memory_order_relaxed);
    idlers_signal(&workers->idle[PRIORITY_ORDINARY]);
    idlers_signal(&workers->idle[PRIORITY_URGENT]);
    for (uint32_t i = 0; workers->threads != NULL && i <= config->workers; i++) {
        thread_join(&workers->threads[i].thread);
    }
    memory_free(config->memory, workers->threads, threads_size(config));
}
