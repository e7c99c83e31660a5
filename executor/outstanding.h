/* What both kinds of pool count, for the files of the executor. */
#ifndef EXECUTOR_OUTSTANDING_H
#define EXECUTOR_OUTSTANDING_H

#include "executor/executor.h"

enum { OUTSTANDING_AWAITED = 1, OUTSTANDING_ONE = 2 };

static inline void outstanding_add(struct executor *executor) {
    atomic_fetch_add(&executor->outstanding, OUTSTANDING_ONE);
}

/* The executor may be freed as soon as the count falls, so the bit is read in the same step. */
static inline void outstanding_drop(struct executor *executor) {
    _Atomic uint32_t *outstanding = &executor->outstanding;
    if (atomic_fetch_sub(outstanding, OUTSTANDING_ONE) == (OUTSTANDING_ONE | OUTSTANDING_AWAITED)) {
        park_wake_all(outstanding);
    }
}

static inline void backlog_add(struct executor *executor, int64_t items) {
    atomic_fetch_add_explicit(&executor->backlog, items, memory_order_relaxed);
}

static inline void job_dispose(struct executor *executor, struct job *job) {
    executor->config.dispose(executor->config.owner, job);
    outstanding_drop(executor);
}

#endif
