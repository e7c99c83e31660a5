/* A job: a numbered series of items, such as timers that came due together. */
#ifndef EXECUTOR_JOB_H
#define EXECUTOR_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include "executor/mpsc.h"
#include "platform/ring.h"

enum priority { PRIORITY_ORDINARY, PRIORITY_URGENT, PRIORITIES };

/* Set in a count of items while the job is open, which means that its submitter may add more. */
#define ITEMS_OPEN (UINT32_C(1) << 31)

/* How far some threads have got through a series of items. */
struct items {
    _Atomic uint32_t count;
    _Atomic uint32_t next; /* Every item below this one has been taken. */
};

/* Relaxed: any thread but the submitter closes a job before it reads the items, and job_close
 * acquires them. */
static inline uint32_t items_count(const struct items *items) {
    return atomic_load_explicit(&items->count, memory_order_relaxed) & ~ITEMS_OPEN;
}

/* Takes the next item, if there is one. Every item is taken, and by a lone thread in order, but two
 * threads may take the same one: running an item twice must be harmless. In return this needs no
 * atomic read-modify-write, and orders nothing. */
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

/* What decides when a job may run. */
struct job_kind {
    uint64_t lane; /* Jobs with the same non-zero lane run one at a time, and have one item. */
    enum priority priority;
    /* The job waits in the order of submission, as one with no lane does, instead of taking turns
     * with other lanes. For the ordinary jobs of a pool with one worker. */
    bool keeps_order;
};

enum job_state {
    JOB_BEHIND,   /* It waits behind another job of its lane and priority. */
    JOB_READY,    /* It waits for a thread. */
    JOB_EXCLUDED, /* Its turn came while a job of the other priority had its lane. */
    JOB_TAKEN,    /* It is running, or the host's pool has it. */
};

struct job {
    union {
        struct mpsc_node node; /* Its place in the MPSC queue, until it leaves that. */
        struct pool *pool;     /* Whose job it is, once the host's pool has it. */
    };
    struct job_kind kind;
    struct items items;

    /* The run queue's lock guards the rest. */
    enum job_state state;
    bool is_shared; /* A worker has taken it, and others may join. */
    union {
        /* For the first job of a lane and priority, which stands for them in the table of lanes. */
        struct {
            struct job *children[2];
            struct ring behind;
        } first;
        /* For a job with no lane. */
        struct {
            const struct worker *submitter; /* For an open job. Null for any other thread. */
            uint32_t workers;               /* While it is shared, how many are running it. */
            uint32_t first_turn;            /* The pool's count of turns when it was taken. */
        } shared;
    };
    struct ring link;   /* Its place in the list that its state calls for. */
    struct ring in_all; /* Its place among all the jobs that have not been taken. */
};

static inline void job_init(struct job *job, struct job_kind kind, uint32_t count) {
    job->kind = kind;
    job->is_shared = false;
    atomic_init(&job->items.count, count);
    atomic_init(&job->items.next, 0);
}

static inline uint32_t job_size(const struct job *job) {
    return items_count(&job->items);
}

static inline bool job_is_open(const struct job *job) {
    return (atomic_load_explicit(&job->items.count, memory_order_relaxed) & ITEMS_OPEN) != 0;
}

/* Adds the item numbered `item` to an open job that has so many, and publishes what the caller has
 * written for it. False if the job has been closed. */
static inline bool job_extend(struct job *job, uint32_t item) {
    return atomic_compare_exchange_strong(&job->items.count, &(uint32_t){item | ITEMS_OPEN},
                                          (item + 1) | ITEMS_OPEN);
}

static inline void job_close(struct job *job) {
    if (job_is_open(job)) {
        atomic_fetch_and(&job->items.count, ~ITEMS_OPEN);
    }
}

/* The first job of a list that is not empty. */
static inline struct job *job_first(const struct ring *list) {
    return CONTAINER_OF(list->next, struct job, link);
}

#endif
