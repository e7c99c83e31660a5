/* A job's way through its lane to a worker or to the host's pool, and back to its owner. */
#include "executor/executor.h"

#include <errno.h>

#include "platform/thread.h"

enum { AWAITED = 1, ONE_OUTSTANDING = 2 };

struct worker {
    alignas(CACHE_LINE) struct turn turn; /* Outlives the thread: its replacement goes on. */
    struct executor *executor;
    struct thread thread;
};

/* The executor may be freed as soon as the count falls, so the bit is read in the same step. */
static void outstanding_drop(struct executor *executor) {
    _Atomic uint32_t *outstanding = &executor->outstanding;
    if (atomic_fetch_sub(outstanding, ONE_OUTSTANDING) == (ONE_OUTSTANDING | AWAITED)) {
        park_wake_all(outstanding);
    }
}

static void backlog_add(struct executor *executor, int64_t items) {
    atomic_fetch_add_explicit(&executor->backlog, items, memory_order_relaxed);
}

/* A lone worker keeps every lane's order, and the order between lanes too. */
static bool uses_lane(const struct executor *executor, const struct job *job) {
    return job->lane != 0 && executor->config.workers != 1;
}

static void job_dispose(struct executor *executor, struct job *job) {
    executor->config.dispose(executor->config.owner, job);
    outstanding_drop(executor);
}

/* Returns the job that was waiting for this one, if any. */
static struct job *job_finish(struct executor *executor, struct job *job) {
    struct job *successor = uses_lane(executor, job) ? lanes_leave(&executor->lanes, job) : NULL;
    job_dispose(executor, job);
    return successor;
}

/* ---- The fixed pool ---- */

/* Queues the job again while items remain, so that a blocked one holds up no other: the next worker
 * to reach it joins in. Under load that worker finds it done, and the job stays on one core. */
static void job_share(struct executor *executor, struct job *job) {
    const uint32_t next = atomic_load_explicit(&job->next, memory_order_relaxed);
    if (executor->config.workers > 1 && job->count - next > 1) {
        atomic_fetch_add(&job->helpers, 1);
        channel_send(&executor->channel, &job->node);
    }
}

static void turn_finish(struct executor *executor, struct turn *turn) {
    struct job *job = turn->job;
    turn->job = NULL;
    const uint32_t taken = atomic_exchange_explicit(&turn->taken, 0, memory_order_relaxed);
    backlog_add(executor, -(int64_t)taken);
    atomic_fetch_add(&job->taken, taken);
    if (atomic_fetch_sub(&job->helpers, 1) == 0) {
        backlog_add(executor,
                    (int64_t)atomic_load(&job->taken) - job->count); /* Taken twice, or never. */
        struct job *successor = job_finish(executor, job);
        if (successor != NULL) {
            channel_send(&executor->channel, &successor->node);
        }
    }
}

static void worker_main(void *context) {
    struct worker *worker = context;
    struct executor *executor = worker->executor;
    struct turn *turn = &worker->turn;
    executor->config.worker_started(executor->config.owner, (uint32_t)(worker - executor->workers));
    for (;;) {
        if (turn->job == NULL) {
            turn->job = (struct job *)channel_receive(&executor->channel);
            if (turn->job == NULL) {
                return;
            }
            job_share(executor, turn->job);
        }
        executor->config.run(executor->config.owner, turn);
        turn_finish(executor, turn);
    }
}

/* ---- The host's pool ---- */

static void host_run(void *job);

struct submission {
    struct executor *executor;
    struct job *job;
};

static void submission_make(void *context) {
    const struct submission *submission = context;
    const struct executor_config *config = &submission->executor->config;
    config->host_submit(config->host, host_run, submission->job);
}

static void submission_end(void *context) {
    outstanding_drop(((struct submission *)context)->executor);
}

/* The call counts as outstanding too: once a wait returns, the host may tear its pool down. */
static void host_submit(struct executor *executor, struct job *job) {
    struct submission submission = {executor, job};
    atomic_fetch_add(&executor->outstanding, ONE_OUTSTANDING);
    thread_guard(submission_make, submission_end, &submission);
    submission_end(&submission);
}

/* A lane goes on in the same call: submitting from here could recurse without bound. */
static void host_turns_take(void *context) {
    struct turn *turn = context;
    struct executor *executor = turn->job->executor;
    while (turn->job != NULL) {
        backlog_add(executor, -1);
        executor->config.run(executor->config.owner, turn);
        turn->job = job_finish(executor, turn->job);
    }
}

static void host_turn_abandon(void *context) {
    struct job *job = ((struct turn *)context)->job;
    struct executor *executor = job->executor;
    struct job *successor = job_finish(executor, job);
    if (successor != NULL) {
        host_submit(executor, successor);
    }
}

static void host_run(void *job) {
    struct turn turn = {.job = job};
    thread_guard(host_turns_take, host_turn_abandon, &turn);
}

/* ---- Either ---- */

int executor_start(struct executor *executor, const struct executor_config *config) {
    executor->config = *config;
    channel_init(&executor->channel);
    lanes_init(&executor->lanes, config->memory);
    if (config->workers == 0) {
        return 0;
    }
    executor->workers =
        memory_allocate(config->memory, config->workers * sizeof(struct worker), CACHE_LINE);
    if (executor->workers == NULL) {
        executor->config.workers = 0;
        return -ENOMEM;
    }
    int error = 0;
    for (uint32_t i = 0; i < config->workers; i++) {
        struct worker *worker = &executor->workers[i];
        *worker = (struct worker){.executor = executor,
                                  .thread = {.name = "tick-worker",
                                             .stack_size = config->stack_size,
                                             .body = worker_main,
                                             .context = worker}};
        error = error != 0 ? error : thread_start(&worker->thread);
    }
    return error;
}

void executor_destroy(struct executor *executor) {
    const uint32_t workers = executor->config.workers;
    executor_await(executor, TIME_NEVER);
    channel_close(&executor->channel, workers);
    for (uint32_t i = 0; i < workers; i++) {
        thread_join(&executor->workers[i].thread);
    }
    memory_free(executor->config.memory, executor->workers, workers * sizeof(struct worker));
    lanes_destroy(&executor->lanes);
}

/*  submitter                   stopper
 *  raise `outstanding`         store `refusing`
 *  load `refusing`             load `outstanding`      At least one side sees the other. */
void executor_submit(struct executor *executor, struct job *job) {
    atomic_fetch_add(&executor->outstanding, ONE_OUTSTANDING);
    if (atomic_load(&executor->refusing)) {
        job_dispose(executor, job);
        return;
    }
    job->executor = executor;
    backlog_add(executor, job->count);
    if (uses_lane(executor, job) && !lanes_join(&executor->lanes, job)) {
        return;
    }
    if (executor->config.workers == 0) {
        host_submit(executor, job);
    } else {
        channel_send(&executor->channel, &job->node);
    }
}

static bool take_waiting(void *context, struct job *job) {
    struct executor *executor = context;
    if (!executor->config.is_void(executor->config.owner, job)) {
        return false;
    }
    backlog_add(executor, -(int64_t)job->count);
    job_dispose(executor, job);
    return true;
}

static bool take_queued(void *context, struct mpsc_node *node) {
    struct executor *executor = context;
    struct job *job = (struct job *)node;
    if (!executor->config.is_void(executor->config.owner, job) ||
        !channel_claim(&executor->channel)) {
        return false;
    }
    turn_finish(executor, &(struct turn){job, 0});
    return true;
}

void executor_sift(struct executor *executor) {
    lanes_sift(&executor->lanes, take_waiting, executor);
    channel_sift(&executor->channel, take_queued, executor);
}

void executor_refuse(struct executor *executor) {
    atomic_store(&executor->refusing, true);
}

bool executor_is_idle(const struct executor *executor) {
    return atomic_load(&executor->outstanding) < ONE_OUTSTANDING;
}

/* The bit stays set: a service that is waited for once is stopping, or on the manual clock. */
bool executor_await(struct executor *executor, int64_t limit) {
    for (;;) {
        const uint32_t seen = atomic_fetch_or(&executor->outstanding, AWAITED) | AWAITED;
        if (seen == AWAITED) {
            return true;
        }
        if (!park_wait(&executor->outstanding, seen, limit)) {
            return false;
        }
    }
}

uint64_t executor_backlog(const struct executor *executor) {
    int64_t backlog = atomic_load_explicit(&executor->backlog, memory_order_relaxed);
    for (uint32_t i = 0; i < executor->config.workers; i++) {
        backlog -= atomic_load_explicit(&executor->workers[i].turn.taken, memory_order_relaxed);
    }
    return backlog > 0 ? (uint64_t)backlog : 0;
}
