/* Runs jobs, on a fixed pool of workers or on a pool of the host's. It knows nothing of timers. */
#ifndef EXECUTOR_EXECUTOR_H
#define EXECUTOR_EXECUTOR_H

#include "executor/channel.h"
#include "executor/job.h"
#include "executor/lanes.h"
#include "platform/memory.h"

struct executor_config {
    struct memory *memory;
    uint32_t workers; /* 0 if the pool is the host's. */
    size_t stack_size;
    void (*host_submit)(void *host, void (*run)(void *job), void *job);
    void *host;

    /* The owner's part. `run` takes items until none is left, and may end its thread instead. */
    void (*thread_started)(void *owner, enum priority least, uint32_t index);
    void (*run)(void *owner, struct turn *turn);
    bool (*is_stale)(void *owner, const struct job *job); /* Running it would do nothing. */
    void (*compact)(void *owner, struct job *job);        /* Drops its stale items, but for one. */
    void (*dispose)(void *owner, struct job *job);
    void *owner;
};

struct executor {
    struct channel channels[PRIORITIES];
    struct executor_config config;
    struct lanes lanes;

    /* The fixed pool's. */
    struct worker *workers;         /* The urgent thread comes after them. */
    struct mutex urgent_lock;       /* Held to start that thread. */
    _Atomic bool has_urgent_thread; /* Written under urgent_lock. */
    struct mpsc_node urgent_notice; /* In the ordinary queue, it wakes a worker for the other. */
    _Atomic bool notice_is_queued;
    _Atomic uint32_t urgent_events; /* Jobs queued, and lanes left. A lone worker parks on it. */

    /* Jobs not yet disposed of, and calls of host_submit in progress, above a bit for waiters. */
    alignas(CACHE_LINE) _Atomic uint32_t outstanding;
    _Atomic bool refusing;
    /* Statistics, so relaxed. */
    _Atomic int64_t backlog;             /* Items submitted, less those that finished turns took. */
    _Atomic int64_t at_host[PRIORITIES]; /* Jobs in the host's own queue. */
};

/* `executor` is zeroed. Returns 0 or a negative errno; either way executor_destroy is due. */
int executor_start(struct executor *executor, const struct executor_config *config);

/* Sees to it that a fixed pool has its thread for urgent jobs. False if it cannot. */
bool executor_prepare_urgent(struct executor *executor);

/* Blocks for every job, then ends the workers. No submit is in progress or follows. */
void executor_destroy(struct executor *executor);

/* Only then may a job have several items: the threads of the host's pool cannot help each other. */
static inline bool executor_has_workers(const struct executor *executor) {
    return executor->config.workers != 0;
}

/* Says whether a job is about to be submitted, so that a worker should be awake for it. */
static inline void executor_expect(struct executor *executor, bool expecting) {
    channel_expect(&executor->channels[PRIORITY_ORDINARY], expecting);
}

/* Takes over the job until `dispose`. The host's pool may run it inside this call. */
void executor_submit(struct executor *executor, struct job *job);

/* Adds the item numbered `item` to an open job of the fixed pool that has so many, and publishes
 * what the caller has written for it. False if the job has been closed. */
bool executor_extend(struct executor *executor, struct job *job, uint32_t item);

/* Looks at about `budget` waiting items, going on from the last call, and drops the stale ones.
 * The host's own queue is out of reach. */
void executor_purge(struct executor *executor, size_t budget);

/* From now on, disposes of submitted jobs without running them. */
void executor_refuse(struct executor *executor);

bool executor_is_idle(const struct executor *executor);

/* Blocks until no job is outstanding, or returns false at the monotonic instant `limit`. */
bool executor_await(struct executor *executor, int64_t limit);

/* Items that no thread has reached. */
uint64_t executor_backlog(const struct executor *executor);

/* Cheaper: it also counts those of the jobs that are running. */
static inline size_t executor_backlog_at_most(const struct executor *executor) {
    return (size_t)time_max(atomic_load_explicit(&executor->backlog, memory_order_relaxed), 0);
}

static inline size_t executor_jobs_at_host(const struct executor *executor,
                                           enum priority priority) {
    return (size_t)atomic_load_explicit(&executor->at_host[priority], memory_order_relaxed);
}

#endif
