/* What the executor does the same way on either kind of pool. */
#include "executor/executor.h"

#include "executor/host_pool.h"
#include "executor/outstanding.h"
#include "executor/workers.h"

int executor_start(struct executor *executor, const struct executor_config *config) {
    executor->config = *config;
    channel_init(&executor->channels[PRIORITY_ORDINARY]);
    channel_init(&executor->channels[PRIORITY_URGENT]);
    lanes_init(&executor->lanes);
    return executor_has_workers(executor) ? workers_start(executor) : 0;
}

bool executor_prepare_urgent(struct executor *executor) {
    return !executor_has_workers(executor) || atomic_load(&executor->has_urgent_thread) ||
           workers_start_urgent(executor);
}

void executor_destroy(struct executor *executor) {
    executor_await(executor, TIME_NEVER);
    workers_join(executor);
}

/*  submitter                   stopper
 *  raise `outstanding`         store `refusing`
 *  load `refusing`             load `outstanding`      At least one side sees the other. */
void executor_submit(struct executor *executor, struct job *job) {
    outstanding_add(executor);
    if (atomic_load(&executor->refusing)) {
        job_close(job);
        job_dispose(executor, job);
        return;
    }
    job->executor = executor;
    backlog_add(executor, job->count);
    if (executor_has_workers(executor)) {
        workers_submit(executor, job);
    } else {
        host_pool_submit(executor, job);
    }
}

bool executor_extend(struct executor *executor, struct job *job, uint32_t item) {
    const bool is_open = atomic_compare_exchange_strong(&job->open_count, &item, item + 1);
    if (is_open) {
        backlog_add(executor, 1);
    }
    return is_open;
}

static bool waiter_is_stale(void *context, const struct job *job) {
    const struct executor_config *config = &((const struct executor *)context)->config;
    return config->is_stale(config->owner, job);
}

static void waiter_dispose(void *executor, struct job *job) {
    backlog_add(executor, -(int64_t)job->count);
    job_dispose(executor, job);
}

void executor_purge(struct executor *executor, size_t budget) {
    lanes_purge(&executor->lanes, budget / 2, waiter_is_stale, waiter_dispose, executor);
    workers_purge(executor, budget / 2);
}

void executor_refuse(struct executor *executor) {
    atomic_store(&executor->refusing, true);
}

bool executor_is_idle(const struct executor *executor) {
    return atomic_load(&executor->outstanding) < OUTSTANDING_ONE;
}

/* The bit stays set: a service that is waited for once is stopping, or on the manual clock. */
bool executor_await(struct executor *executor, int64_t limit) {
    for (;;) {
        const uint32_t seen =
            atomic_fetch_or(&executor->outstanding, OUTSTANDING_AWAITED) | OUTSTANDING_AWAITED;
        if (seen == OUTSTANDING_AWAITED) {
            return true;
        }
        if (!park_wait(&executor->outstanding, seen, limit)) {
            return false;
        }
    }
}

uint64_t executor_backlog(const struct executor *executor) {
    const int64_t backlog = (int64_t)executor_backlog_at_most(executor) - workers_taken(executor);
    return backlog > 0 ? (uint64_t)backlog : 0;
}
