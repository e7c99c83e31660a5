/* Runs jobs, on a fixed pool of workers or on a pool of the host's. It knows nothing of timers. */
#ifndef EXECUTOR_EXECUTOR_H
#define EXECUTOR_EXECUTOR_H

#include "executor/channel.h"
#include "executor/job.h"
#include "executor/lanes.h"

struct executor_config {
    struct memory *memory;
    uint32_t workers; /* 0 if the pool is the host's. */
    size_t stack_size;
    void (*host_submit)(void *host, void (*run)(void *job), void *job);
    void *host;

    /* The owner's part. `run` takes items until none is left, and may end its thread instead. */
    void (*worker_started)(void *owner, uint32_t index);
    void (*run)(void *owner, struct turn *turn);
    bool (*is_void)(void *owner, const struct job *job); /* Running it would do nothing. */
    void (*dispose)(void *owner, struct job *job);
    void *owner;
};

struct executor {
    struct channel channel;
    struct executor_config config;
    struct worker *workers;
    struct lanes lanes;
    /* Jobs not yet disposed of, and calls of host_submit in progress, above a bit for waiters. */
    alignas(CACHE_LINE) _Atomic uint32_t outstanding;
    _Atomic bool refusing;
    _Atomic int64_t backlog; /* Items submitted, less those that finished turns took. */
};

/* `executor` is zeroed. Returns 0 or a negative errno; either way executor_destroy is due. */
int executor_start(struct executor *executor, const struct executor_config *config);

/* Blocks for every job, then ends the workers. No submit is in progress or follows. */
void executor_destroy(struct executor *executor);

/* Whether a job may have several items. The threads of the host's pool cannot help each other. */
static inline bool executor_shares_jobs(const struct executor *executor) {
    return executor->config.workers != 0;
}

/* Says whether a job is about to be submitted, so that a worker should be awake for it. */
static inline void executor_expect(struct executor *executor, bool expecting) {
    channel_expect(&executor->channel, expecting);
}

/* Takes over the job until `dispose`. The host's pool may run it inside this call. */
void executor_submit(struct executor *executor, struct job *job);

/* Disposes of the void jobs that wait, as far as they are within reach: the host's queue is not. */
void executor_sift(struct executor *executor);

/* From now on, disposes of submitted jobs without running them. */
void executor_refuse(struct executor *executor);

bool executor_is_idle(const struct executor *executor);

/* Blocks until no job is outstanding, or returns false at the monotonic instant `limit`. */
bool executor_await(struct executor *executor, int64_t limit);

/* Items that no thread has reached. */
uint64_t executor_backlog(const struct executor *executor);

#endif
