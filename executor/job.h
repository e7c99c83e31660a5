/* A job: a numbered series of items, which several threads may work through together. */
#ifndef EXECUTOR_JOB_H
#define EXECUTOR_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include "executor/mpsc.h"
#include "platform/ring.h"

enum priority { PRIORITY_ORDINARY, PRIORITY_URGENT, PRIORITIES };

struct job {
    struct mpsc_node node;
    uint64_t lane;  /* Jobs with the same non-zero lane run one at a time, and have one item. */
    uint32_t count; /* Of items. */
    uint8_t priority;
    /* It has a place in its lane, and is in a run queue. Guarded by lanes.lock, except that only
     * whoever takes it from that queue clears this. */
    bool queued;

    /* While the job is open, what `count` is to be; otherwise 0. Its submitter may add items until
     * a worker takes it, which closes it. */
    _Atomic uint32_t open_count;
    _Atomic uint32_t next;    /* Every item below this has been taken. */
    _Atomic uint32_t helpers; /* Turns at this job, queued or under way, beyond the first. */
    _Atomic uint32_t taken;   /* By finished turns. */
    struct executor *executor;

    /* Guarded by lanes.lock. The job at the front of a lane stands for the lane. */
    union {
        struct {
            struct job *children[2];         /* In the tree of lanes. */
            struct ring waiting[PRIORITIES]; /* The lane's other jobs. */
        } front;
        struct {
            struct ring in_lane, in_all;
        } waiter;
    };
};

static inline void job_init(struct job *job, uint32_t count, uint64_t lane,
                            enum priority priority) {
    job->lane = lane;
    job->count = count;
    job->priority = (uint8_t)priority;
    job->queued = false;
    atomic_init(&job->open_count, 0);
    atomic_init(&job->next, 0);
    atomic_init(&job->helpers, 0);
    atomic_init(&job->taken, 0);
}

/* Ends the adding of items. For one thread at a time. */
static inline void job_close(struct job *job) {
    if (atomic_load(&job->open_count) != 0) {
        job->count = atomic_exchange(&job->open_count, 0);
    }
}

/* One thread's work on one job. */
struct turn {
    struct job *job;
    _Atomic uint32_t taken; /* Written by that thread; a statistic, so relaxed. */
};

/* Takes the job's next item, if there is one. Every item is taken, and by a lone thread in order,
 * but two threads may take the same one: running an item twice must be harmless. In return this
 * needs no atomic read-modify-write, and orders nothing. */
static inline bool turn_take(struct turn *turn, uint32_t *item) {
    struct job *job = turn->job;
    *item = atomic_load_explicit(&job->next, memory_order_relaxed);
    if (*item == job->count) {
        return false;
    }
    atomic_store_explicit(&job->next, *item + 1, memory_order_relaxed);
    const uint32_t taken = atomic_load_explicit(&turn->taken, memory_order_relaxed);
    atomic_store_explicit(&turn->taken, taken + 1, memory_order_relaxed);
    return true;
}

#endif
