/* A job: a numbered series of items, which several threads may work through together. */
#ifndef EXECUTOR_JOB_H
#define EXECUTOR_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include "executor/mpsc.h"

/* The submitter sets `count` and `lane`, and zeroes the rest. */
struct job {
    struct mpsc_node node;
    uint64_t lane;  /* Jobs with the same non-zero lane run one at a time, and have one item. */
    uint32_t count; /* Of items. */

    _Atomic uint32_t next;    /* Every item below this has been taken. */
    _Atomic uint32_t helpers; /* Turns at this job, queued or under way, beyond the first. */
    _Atomic uint32_t taken;   /* By finished turns. */
    struct executor *executor;

    /* Guarded by lanes.lock. The job at the front of a lane stands for the lane. */
    struct job *behind;     /* The next in the lane. */
    struct job *last;       /* Of the lane that this job fronts. */
    struct job *next_front; /* In the same bucket of the lane table. */
};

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
