/* A job: a numbered series of items, such as timers that came due together. */
#ifndef EXECUTOR_JOB_H
#define EXECUTOR_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include "executor/mpsc.h"
#include "platform/ring.h"

enum priority { PRIORITY_ORDINARY, PRIORITY_URGENT, PRIORITIES };

/* How far some threads have got through a series of items. */
struct items {
    uint32_t count;
    _Atomic uint32_t next; /* Every item below this one has been taken. */
};

/* Takes the next item, if there is one. Every item is taken, and by a lone thread in order, but two
 * threads may take the same one: running an item twice must be harmless. In return this needs no
 * atomic read-modify-write, and orders nothing. */
static inline bool items_take(struct items *items, uint32_t *item) {
    *item = atomic_load_explicit(&items->next, memory_order_relaxed);
    if (*item == items->count) {
        return false;
    }
    atomic_store_explicit(&items->next, *item + 1, memory_order_relaxed);
    return true;
}

static inline uint32_t items_left(const struct items *items) {
    return items->count - atomic_load_explicit(&items->next, memory_order_relaxed);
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
    /* While the job is open, what its count of items is to be; otherwise 0. Its submitter may add
     * items until a worker takes the job, which closes it. Loads are relaxed: the exchange in
     * job_close acquires the items that executor_extend releases. */
    _Atomic uint32_t open_count;

    /* The run queue's lock guards the rest. */
    enum job_state state;
    struct ring link;   /* Its place in the list that its state calls for. */
    struct ring in_all; /* Its place among all the jobs that have not been taken. */
    union {
        /* For the first job of a lane and priority, which stands for them in the table of lanes. */
        struct {
            struct job *children[2];
            struct ring behind;
        } first;
        /* For a job with several items, once a worker has taken it. */
        struct {
            uint32_t workers;    /* How many are running it. */
            uint32_t first_turn; /* The pool's count of turns when it was taken. */
        } shared;
    };
};

static inline void job_init(struct job *job, struct job_kind kind, uint32_t count) {
    job->kind = kind;
    job->items.count = count;
    atomic_init(&job->items.next, 0);
    atomic_init(&job->open_count, 0);
}

/* Ends the adding of items. For one thread at a time. */
static inline void job_close(struct job *job) {
    if (atomic_load_explicit(&job->open_count, memory_order_relaxed) != 0) {
        job->items.count = atomic_exchange(&job->open_count, 0);
    }
}

/* The first job of a list that is not empty. */
static inline struct job *job_first(const struct ring *list) {
    return CONTAINER_OF(list->next, struct job, link);
}

#endif
