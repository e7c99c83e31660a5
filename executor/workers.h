/* The service's own pool: a fixed number of workers, and a thread for urgent jobs alone. */
#ifndef EXECUTOR_WORKERS_H
#define EXECUTOR_WORKERS_H

#include "executor/idlers.h"
#include "executor/pool.h"

struct workers {
    struct pool *pool;
    struct worker *threads;         /* The urgent thread comes after the workers. */
    struct mutex urgent_lock;       /* Held to start the urgent thread. */
    _Atomic bool has_urgent_thread; /* Written under urgent_lock. Relaxed: it publishes nothing. */
    _Atomic bool closed;            /* Relaxed: the signal that follows it publishes it. */

    /* Guarded by the run queue's lock. */
    alignas(CACHE_LINE) uint32_t turns; /* Counts the jobs that threads have taken or joined. */
    struct ring begun[PRIORITIES];      /* Running jobs that may have items left, oldest first. */

    struct idlers idle[PRIORITIES]; /* By the least priority that the threads there run. */
};

/* `workers` is zeroed. Returns 0 or a negative errno; either way workers_join is due. */
int workers_start(struct workers *workers, struct pool *pool);

/* Sees to it that the urgent thread runs. False if it cannot. */
bool workers_start_urgent(struct workers *workers);

/* Whether an urgent thread that the caller starts may get a lower priority than the workers had. */
bool workers_outrank_caller(const struct workers *workers);

/* For a pool that has no job left. */
void workers_join(struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);

/* Lets the calling thread add items to a job that has no lane, and that it has yet to submit. */
void workers_open_job(struct job *job);

/* Like job_extend, but also false if the job is not the caller's, or if it is running and other
 * work has arrived since it began. */
bool workers_extend_job(struct workers *workers, struct job *job, uint32_t item);

/* Items that no thread has reached in the jobs that are running. */
uint64_t workers_items_left(struct workers *workers);

#endif
