/* The run queue, which decides the job that runs next for every kind of pool.
 *
 * Jobs that are ready wait in a first-in, first-out list for each priority. Of a lane's jobs only
 * the first is ready, and when that has run, the next one joins the end of the list. So a lane gets
 * one turn in each round, however long its backlog.
 *
 * Jobs arrive through a lock-free MPSC queue, which whoever takes the lock empties into those
 * lists. A function that ends in _locked needs that lock. Any thread may call. */
#ifndef EXECUTOR_RUN_QUEUE_H
#define EXECUTOR_RUN_QUEUE_H

#include "executor/lanes.h"
#include "platform/ranked_mutex.h"

struct run_queue {
    struct mpsc arrivals;
    alignas(
        CACHE_LINE) struct ranked_mutex lock; /* Guards the rest, and popping from `arrivals`. */
    struct ring ready[PRIORITIES];
    struct ring all;     /* Every job that has not been taken, in no order. */
    size_t count;        /* Of those jobs. */
    uint32_t stale_jobs; /* Counts those of lanes that were taken, and ran nothing. */
    struct lanes lanes;
};

/* `queue` is zeroed. */
void run_queue_init(struct run_queue *queue);

/* Lock-free. The job may stay hidden until other pushes that are in progress have returned. */
static inline void run_queue_push(struct run_queue *queue, struct job *job) {
    mpsc_push(&queue->arrivals, &job->node);
}

void run_queue_lock(struct run_queue *queue);

/* The same, but ahead of those callers, so that busy workers cannot hold up the driver or the
 * urgent thread. */
void run_queue_lock_first(struct run_queue *queue);

static inline void run_queue_unlock(struct run_queue *queue) {
    mutex_unlock(&queue->lock.mutex);
}

/* Adds a job without the MPSC queue. */
void run_queue_add_locked(struct run_queue *queue, struct job *job);

/* Takes the next job of that priority, and gives it its lane. Null if no job may start, which is
 * also so while the next one keeps order and its lane is busy. The caller takes urgent jobs first.
 */
struct job *run_queue_take_locked(struct run_queue *queue, enum priority priority);

static inline struct job *run_queue_take_any_locked(struct run_queue *queue) {
    struct job *job = run_queue_take_locked(queue, PRIORITY_URGENT);
    return job != NULL ? job : run_queue_take_locked(queue, PRIORITY_ORDINARY);
}

/* Frees the lane of a job that was taken and has one. That may make up to two jobs ready. A
 * stale job has not used its lane's turn, so the next one goes to the head of the list, but only
 * STALE_JOBS_PER_TURN times in a row. */
void run_queue_finish_locked(struct run_queue *queue, struct job *job, bool was_stale);

/* Removes a job that has not been taken. Unless `copy` is null, that takes its place. */
void run_queue_replace_locked(struct run_queue *queue, struct job *job, struct job *copy);

/* Returns each job that has not been taken in rotation. There is at least one. */
struct job *run_queue_visit_locked(struct run_queue *queue);

#endif
