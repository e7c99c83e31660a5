/* The run queue decides which job runs next, for every kind of pool.
 *
 * Jobs that are ready wait in a first-in, first-out list for each priority. Of a lane's jobs only
 * the first is ready, and when that job has run, the next one goes to the end of the list. So a
 * lane gets one turn in each round, however long its backlog.
 *
 * Jobs arrive through a lock-free MPSC queue, and each thread that takes the lock empties that
 * queue into the lists. The caller of a function that ends in _locked holds the lock. Any thread
 * may call these functions. */
#ifndef EXECUTOR_RUN_QUEUE_H
#define EXECUTOR_RUN_QUEUE_H

#include "executor/lanes.h"
#include "platform/ranked_mutex.h"

struct run_queue {
    struct mpsc arrivals;
    /* This lock guards the fields below, and popping from `arrivals`. */
    alignas(CACHE_LINE) struct ranked_mutex lock;
    struct ring ready[PRIORITIES];
    struct ring all; /* This list has every job that has not been taken, in no order. */
    size_t count;    /* The number of jobs in `all`. */
    struct lanes lanes;
};

/* The caller has zeroed `queue`. */
void run_queue_init(struct run_queue *queue);

/* Adds a job without taking the lock. The job may stay hidden until other pushes that are in
 * progress have returned. */
static inline void run_queue_push(struct run_queue *queue, struct job *job) {
    mpsc_push(&queue->arrivals, &job->node);
}

void run_queue_lock(struct run_queue *queue);

/* Takes the lock ahead of the callers of run_queue_lock, so that busy workers cannot hold up the
 * driver or the urgent thread. */
void run_queue_lock_first(struct run_queue *queue);

static inline void run_queue_unlock(struct run_queue *queue) {
    mutex_unlock(&queue->lock.mutex);
}

/* Adds a job straight to the lists, without going through the MPSC queue. */
void run_queue_add_locked(struct run_queue *queue, struct job *job);

/* Takes the next job of that priority, and gives the job its lane. Returns null if no job may
 * start, which is also the case while the next job has `keeps_order` and its lane is busy. The
 * caller must take urgent jobs first. */
struct job *run_queue_take_locked(struct run_queue *queue, enum priority priority);

static inline struct job *run_queue_take_any_locked(struct run_queue *queue) {
    struct job *job = run_queue_take_locked(queue, PRIORITY_URGENT);
    return job != NULL ? job : run_queue_take_locked(queue, PRIORITY_ORDINARY);
}

/* Frees the lane of a job that was taken and has a lane. That may make up to two jobs ready, one of
 * each priority. A stale job has not used its lane's turn, so the lane's next job goes to the head
 * of the ready list. After STALE_JOBS_PER_TURN stale jobs in a row, the next job goes to the end
 * as usual. */
void run_queue_finish_locked(struct run_queue *queue, struct job *job, bool was_stale);

/* Removes a job that has not been taken. If `copy` is not null, the copy takes the job's place. */
void run_queue_replace_locked(struct run_queue *queue, struct job *job, struct job *copy);

/* Returns a job that has not been taken. Successive calls go round all such jobs, of which there
 * must be at least one. */
struct job *run_queue_visit_locked(struct run_queue *queue);

#endif
