/* The service's own pool has a fixed number of workers, and a thread that runs only urgent jobs. */
#ifndef EXECUTOR_WORKERS_H
#define EXECUTOR_WORKERS_H

#include "executor/idlers.h"
#include "executor/pool.h"

struct workers {
    struct pool *pool;
    struct worker *threads;   /* This array has the workers, and then the urgent thread. */
    struct mutex urgent_lock; /* This lock is held to start the urgent thread. */
    /* This flag is written under urgent_lock. It is relaxed, since it publishes nothing. */
    _Atomic bool has_urgent_thread;
    /* This flag is relaxed, since the signal that follows the store publishes it. */
    _Atomic bool closed;

    /* The next two fields are guarded by the run queue's lock. */
    alignas(CACHE_LINE) uint32_t turns; /* Counts the jobs that threads have taken or joined. */
    struct ring begun[PRIORITIES]; /* The running jobs that may have items left, oldest first. */

    /* An idle thread waits at the index of the lowest priority that it runs. */
    struct idlers idle[PRIORITIES];
};

/* The caller has zeroed `workers`. Returns 0 or a negative errno; either way the caller must call
 * workers_join later. */
int workers_start(struct workers *workers, struct pool *pool);

/* Starts the urgent thread unless it is running. Returns false if the thread cannot be started. */
bool workers_start_urgent(struct workers *workers);

/* Returns whether an urgent thread that the caller starts may get a lower scheduling priority than
 * the workers have. */
bool workers_outrank_caller(const struct workers *workers);

/* Ends the threads, and waits for them to exit. The pool must have no job left. */
void workers_join(struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);

/* Lets the calling thread add items to a job after submitting it. The job must have no lane, and
 * must not have been submitted yet. */
void workers_open_job(struct job *job);

/* Adds an item as job_extend does. Also returns false if the caller did not open the job, or if the
 * job is running and other work has arrived since it began. */
bool workers_extend_job(struct workers *workers, struct job *job, uint32_t item);

/* Returns the number of items that no thread has reached in the jobs that are running. */
uint64_t workers_items_left(struct workers *workers);

#endif
