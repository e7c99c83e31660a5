/* The fixed pool. An ordinary job joins its lane only when a worker takes it, and an urgent one as
 * soon as it is submitted. So an urgent job never waits for an ordinary one that is merely queued.
 */
#include "executor/workers.h"

#include <errno.h>

#include "executor/outstanding.h"
#include "platform/thread.h"

#define HELD_RECHECK (10 * TIME_MS) /* Nobody announces that a job has gone stale. */

struct worker {
    alignas(CACHE_LINE) struct turn turn; /* Outlives the thread: its replacement goes on. */
    struct executor *executor;
    enum priority least; /* Of the jobs that it runs. */
    /* A lone worker keeps the order between lanes too. So instead of setting aside a job whose lane
     * is busy with urgent ones, it holds that job, and takes no other ordinary one. */
    struct job *held;
    struct thread thread;
};

static size_t workers_size(const struct executor *executor) {
    return (executor->config.workers + 1) * sizeof(struct worker);
}

/* Whether there are more urgent jobs than the urgent thread is being woken for. */
static bool urgent_needs_worker(const struct executor *executor) {
    const struct channel *urgent = &executor->channels[PRIORITY_URGENT];
    const uint32_t sleepers = atomic_load(&urgent->sleepers);
    return atomic_load(&urgent->available) > sleepers;
}

/* Workers look at the urgent queue before each job, but park on the ordinary one. So unless the
 * urgent thread can take all that there is, a notice goes there. */
static void urgent_announce(struct executor *executor) {
    if (urgent_needs_worker(executor) && !atomic_exchange(&executor->notice_is_queued, true)) {
        channel_send(&executor->channels[PRIORITY_ORDINARY], &executor->urgent_notice);
    }
}

static void lone_worker_wake(struct executor *executor) {
    if (executor->config.workers == 1) {
        atomic_fetch_add(&executor->urgent_events, 1);
        park_wake_one(&executor->urgent_events);
    }
}

static void job_send(struct executor *executor, struct job *job) {
    const enum priority priority = job->priority;
    channel_send(&executor->channels[priority], &job->node);
    if (priority == PRIORITY_URGENT) {
        urgent_announce(executor);
        lone_worker_wake(executor);
    }
}

void workers_submit(struct executor *executor, struct job *job) {
    if (job->lane == 0 || job->priority == PRIORITY_ORDINARY ||
        lanes_join_ahead(&executor->lanes, job)) {
        job_send(executor, job);
    }
}

/* Queues the job again while items remain, so that a blocked one holds up no other: the next worker
 * to reach it joins in. Under load that worker finds it done, and the job stays on one core. */
static void job_share(struct executor *executor, struct job *job) {
    const uint32_t next = atomic_load_explicit(&job->next, memory_order_relaxed);
    if (job->count - next > 1 &&
        (executor->config.workers > 1 || job->priority == PRIORITY_URGENT)) {
        atomic_fetch_add(&job->helpers, 1);
        job_send(executor, job);
    }
}

/* Takes a job that the caller has claimed. Returns null if it is not to run now. Joining is part of
 * taking, so a lane's jobs join in the queue's order. */
static struct job *job_take(struct worker *worker, enum priority priority) {
    struct executor *executor = worker->executor;
    struct channel *channel = &executor->channels[priority];
    mutex_lock(&channel->consumer);
    struct mpsc_node *node = channel_pop_locked(channel);
    struct job *job = node != &executor->urgent_notice ? (struct job *)node : NULL;
    if (job == NULL) {
        atomic_store(&executor->notice_is_queued, false);
    } else if (job->lane == 0) {
        job_close(job);
    } else if (executor->config.workers == 1 && priority == PRIORITY_ORDINARY) {
        worker->held = job;
        job = NULL;
    } else if (!lanes_join(&executor->lanes, job)) {
        job = NULL;
    }
    mutex_unlock(&channel->consumer);
    if (priority == PRIORITY_URGENT) {
        urgent_announce(executor);
    }
    return job;
}

/* A stale job runs nothing, so it needs no lane. */
static bool held_may_run(struct executor *executor, struct job *job) {
    if (lanes_try_join(&executor->lanes, job)) {
        return true;
    }
    if (executor->config.is_stale(executor->config.owner, job)) {
        job->lane = 0;
    }
    return job->lane == 0;
}

/* Blocks for a job to run. Returns null once the pool is closed. */
static struct job *job_await(struct worker *worker) {
    struct executor *executor = worker->executor;
    struct job *job = NULL;
    while (job == NULL) {
        const uint32_t urgent_events = atomic_load(&executor->urgent_events);
        if (channel_claim(&executor->channels[PRIORITY_URGENT])) {
            job = job_take(worker, PRIORITY_URGENT);
        } else if (worker->held == NULL) {
            if (!channel_await(&executor->channels[worker->least])) {
                return NULL;
            }
            job = job_take(worker, worker->least);
        } else if (held_may_run(executor, worker->held)) {
            job = worker->held;
            worker->held = NULL;
        } else {
            park_wait(&executor->urgent_events, urgent_events, time_limit(HELD_RECHECK));
        }
    }
    job_share(executor, job);
    return job;
}

/* Ends a turn that took so many items. True if it was the job's last. */
static bool turn_end(struct executor *executor, struct job *job, uint32_t taken) {
    if (atomic_load(&job->helpers) != 0) {
        backlog_add(executor, -(int64_t)taken);
        atomic_fetch_add(&job->taken, taken);
        if (atomic_fetch_sub(&job->helpers, 1) != 0) {
            return false;
        }
    }
    /* This also makes up for items that were taken twice, or never. */
    backlog_add(executor, (int64_t)atomic_load(&job->taken) - job->count);
    return true;
}

/* Returns the lane's next job if its priority is `least` or more, and otherwise queues it. */
static struct job *lane_leave(struct executor *executor, struct job *job, enum priority least) {
    struct job *successor = lanes_leave(&executor->lanes, job, least);
    if (least != PRIORITY_ORDINARY) {
        lone_worker_wake(executor);
    }
    if (successor != NULL && successor->priority < least) {
        job_send(executor, successor);
        return NULL;
    }
    return successor;
}

static void worker_main(void *context) {
    struct worker *worker = context;
    struct executor *executor = worker->executor;
    const struct executor_config *config = &executor->config;
    struct turn *turn = &worker->turn;
    config->thread_started(config->owner, worker->least,
                           (uint32_t)(worker - executor->workers) % config->workers);
    while (turn->job != NULL || (turn->job = job_await(worker)) != NULL) {
        config->run(config->owner, turn);
        struct job *job = turn->job;
        const uint32_t taken = atomic_load_explicit(&turn->taken, memory_order_relaxed);
        atomic_store_explicit(&turn->taken, 0, memory_order_relaxed);
        /* A busy lane keeps its thread only while no urgent job waits for one. */
        const enum priority least = urgent_needs_worker(executor) ? PRIORITIES : worker->least;
        turn->job = job->lane != 0 ? lane_leave(executor, job, least) : NULL;
        if (turn_end(executor, job, taken)) {
            job_dispose(executor, job);
        }
    }
}

int workers_start(struct executor *executor) {
    const uint32_t count = executor->config.workers;
    executor->workers =
        memory_allocate(executor->config.memory, workers_size(executor), CACHE_LINE);
    if (executor->workers == NULL) {
        return -ENOMEM;
    }
    int error = 0;
    for (uint32_t i = 0; i <= count; i++) {
        struct worker *worker = &executor->workers[i];
        *worker = (struct worker){.executor = executor,
                                  .thread = {.name = "tick-worker",
                                             .stack_size = executor->config.stack_size,
                                             .body = worker_main,
                                             .context = worker}};
        error = error != 0 || i == count ? error : thread_start(&worker->thread);
    }
    return error;
}

bool workers_start_urgent(struct executor *executor) {
    mutex_lock(&executor->urgent_lock);
    bool started = atomic_load(&executor->has_urgent_thread);
    if (!started) {
        struct worker *worker = &executor->workers[executor->config.workers];
        worker->least = PRIORITY_URGENT;
        worker->thread.name = "tick-urgent";
        worker->thread.sibling = &executor->workers[0].thread;
        started = thread_start(&worker->thread) == 0;
        atomic_store(&executor->has_urgent_thread, started);
    }
    mutex_unlock(&executor->urgent_lock);
    return started;
}

void workers_join(struct executor *executor) {
    channel_close(&executor->channels[PRIORITY_ORDINARY]);
    channel_close(&executor->channels[PRIORITY_URGENT]);
    for (uint32_t i = 0; executor->workers != NULL && i <= executor->config.workers; i++) {
        thread_join(&executor->workers[i].thread);
    }
    memory_free(executor->config.memory, executor->workers, workers_size(executor));
}

/* For a queued job. In this order: a turn takes an item before it stops counting as a helper's. */
static bool job_is_untouched(const struct job *job) {
    return atomic_load(&job->helpers) == 0 && atomic_load(&job->next) == 0;
}

static size_t job_weigh(void *context, struct mpsc_node *node, bool *is_stale) {
    struct executor *executor = context;
    if (node == &executor->urgent_notice) {
        return 1;
    }
    struct job *job = (struct job *)node;
    job_close(job);
    const uint32_t count = job->count;
    *is_stale = executor->config.is_stale(executor->config.owner, job);
    if (!*is_stale && count > 1 && job_is_untouched(job)) {
        executor->config.compact(executor->config.owner, job);
        backlog_add(executor, (int64_t)job->count - count);
    }
    return count;
}

void workers_purge(struct executor *executor, size_t budget) {
    for (uint32_t priority = 0; priority < PRIORITIES; priority++) {
        struct mpsc_node *stale =
            channel_purge(&executor->channels[priority], budget, job_weigh, executor);
        while (stale != NULL) {
            struct job *job = (struct job *)stale;
            stale = atomic_load_explicit(&stale->next, memory_order_relaxed);
            const bool had_place = job->queued;
            if (had_place && !lanes_join(&executor->lanes, job)) {
                continue; /* It was overtaken, and now waits in its lane like any other. */
            }
            if (had_place) {
                lane_leave(executor, job, PRIORITIES);
            }
            if (turn_end(executor, job, 0)) {
                job_dispose(executor, job);
            }
        }
    }
}

int64_t workers_taken(const struct executor *executor) {
    int64_t taken = 0;
    for (uint32_t i = 0; executor->workers != NULL && i <= executor->config.workers; i++) {
        taken += atomic_load_explicit(&executor->workers[i].turn.taken, memory_order_relaxed);
    }
    return taken;
}
