/* A job is a numbered series of items, such as timers that came due together. */
#ifndef EXECUTOR_JOB_H
#define EXECUTOR_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include "executor/mpsc.h"
#include "platform/ring.h"

enum priority { PRIORITY_ORDINARY, PRIORITY_URGENT, PRIORITIES };

/* This bit is set in a count of items while the job is open, which means that the thread that
 * submitted the job may add more items. */
#define ITEMS_OPEN (UINT32_C(1) << 31)

/* Tracks how far one or more threads have got through a series of items. */
struct items {
    _Atomic uint32_t count;
    _Atomic uint32_t next; /* Every item below this one has been taken. */
};

/* The load is relaxed, because any thread but the submitter closes a job before it reads the items,
 * and job_close acquires them. */
static inline uint32_t items_count(const struct items *items) {
    return atomic_load_explicit(&items->count, memory_order_relaxed) & ~ITEMS_OPEN;
}

static inline bool items_are_open(const struct items *items) {
    return (atomic_load_explicit(&items->count, memory_order_relaxed) & ITEMS_OPEN) != 0;
}

/* Takes the next item, or returns false if none is left. Every item is taken, and a single thread
 * takes the items in order. But two threads may take the same item, so running an item twice must
 * be harmless. In return, taking an item needs no atomic read-modify-write and no ordering. */
static inline bool items_take(struct items *items, uint32_t *item) {
    *item = atomic_load_explicit(&items->next, memory_order_relaxed);
    if (*item >= items_count(items)) {
        return false;
    }
    atomic_store_explicit(&items->next, *item + 1, memory_order_relaxed);
    return true;
}

static inline uint32_t items_left(const struct items *items) {
    const uint32_t next = atomic_load_explicit(&items->next, memory_order_relaxed);
    const uint32_t count = items_count(items);
    return count > next ? count - next : 0;
}

/* A job's kind decides when the job may run. */
struct job_kind {
    uint64_t lane; /* Jobs with the same non-zero lane run one at a time, and have one item each. */
    enum priority priority;
    /* The job waits in the order of submission, as a job with no lane does, instead of taking turns
     * with other lanes. This flag is set for the ordinary timers of a pool with one worker. */
    bool keeps_order;
};

enum job_state {
    JOB_BEHIND,   /* The job waits behind another job of its lane and priority. */
    JOB_READY,    /* The job waits for a thread. */
    JOB_EXCLUDED, /* The job was next to run, but a job of the other priority had its lane. */
    JOB_TAKEN,    /* The job is running, or the host's pool has it. */
};

struct job {
    union {
        struct mpsc_node node; /* The job's place in the MPSC queue, while it is there. */
        struct pool *pool; /* The pool that owns the job, once the job is on its way to the host. */
    };
    struct job_kind kind;
    struct items items;

    /* The run queue's lock guards the fields below. */
    enum job_state state;
    bool is_shared;       /* A worker has taken the job, and other workers may join it. */
    uint16_t passed_over; /* The stale jobs that its lane has had just before it, in this turn. */
    union {
        /* The first job of a line uses these fields, since it stands for the line in the table of
         * lanes: see lanes.h. */
        struct {
            struct job *children[2];
            struct ring behind;
        } first;
        /* A job with no lane uses these fields. */
        struct {
            /* The worker that opened the job, or null if the thread that opened it is not a
             * worker. */
            const struct worker *submitter;
            uint32_t workers;    /* The number of workers that are running the shared job. */
            uint32_t first_turn; /* The value of workers.turns when the job was taken. */
        } shared;
    };
    struct ring link;   /* The job's place in the list that its state calls for. */
    struct ring in_all; /* The job's place among all the jobs that have not been taken. */
};

static inline void job_init(struct job *job, struct job_kind kind, uint32_t count) {
    job->kind = kind;
    job->is_shared = false;
    job->passed_over = 0;
    atomic_init(&job->items.count, count);
    atomic_init(&job->items.next, 0);
}

static inline uint32_t job_size(const struct job *job) {
    return items_count(&job->items);
}

static inline bool job_is_open(const struct job *job) {
    return items_are_open(&job->items);
}

/* Adds one item to an open job that has `item` items, and publishes what the caller has written for
 * the new item. Returns false if the job has been closed. */
static inline bool job_extend(struct job *job, uint32_t item) {
    return atomic_compare_exchange_strong(&job->items.count, &(uint32_t){item | ITEMS_OPEN},
                                          (item + 1) | ITEMS_OPEN);
}

static inline void job_close(struct job *job) {
    if (job_is_open(job)) {
        atomic_fetch_and(&job->items.count, ~ITEMS_OPEN);
    }
}

/* Returns the first job of a list, which must not be empty. */
static inline struct job *job_first(const struct ring *list) {
    return CONTAINER_OF(list->next, struct job, link);
}

#endif
