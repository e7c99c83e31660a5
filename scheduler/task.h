/* A task in memory: one allocation, with its text as the database has it.
 *
 *   loaded -> waiting in the window -> out with the sink -> finished -> checkpointed -> freed
 *
 * Only the store thread creates and frees tasks. Whoever has a task's chain owns its links. */
#ifndef SCHEDULER_TASK_H
#define SCHEDULER_TASK_H

#include <stdatomic.h>

#include <tickpool.h>

#include "scheduler/key.h"

enum { MAX_HEIGHT = 16, MAX_STORED_ATTEMPTS = (1 << 20) - 1 };

/* What becomes of a task whose answer was not "done". free() frees it. */
struct retry {
    int64_t due_ms;
    int64_t attempts;    /* That have failed. 0 for a task that the worker asked for again. */
    int64_t answered_ms; /* By steady_ms. */
    size_t error_size;
    char error[];
};

struct task {
    struct key key;
    union {
        tick_timer timer;    /* Waiting: shared by one millisecond's tasks, or zero if overdue. */
        uint64_t line_end;   /* Out: for the sink's use. */
        struct retry *retry; /* Finished: null if it is done. */
    };
    struct task *same_hash; /* The next task in its bucket of the index. */
    uint32_t version;
    uint32_t id_size, payload_size;
    uint32_t escaped_size; /* Of the id and the payload together, as JSON without the quotes. */
    /* The window holds millions of tasks, so these share a word. None changes once it is added. */
    uint32_t attempts : 20, slot : 6, height : 5, has_payload : 1;
    bool is_waiting; /* Guarded by the window's lock. */
    bool is_saved;   /* In a checkpoint. Used by the store thread. */
    /* Set by the store thread once the row has changed, so that the answer no longer counts. */
    atomic_bool is_void;
    struct task *next[]; /* `height` links for the queue. The id and the payload follow them. */
};

/* Tasks in a row, linked by next[0]. Zeroed, it is empty. */
struct chain {
    struct task *first, *last;
    size_t count;
};

/* `fields` gives the sizes and what the store knows. The caller fills in the payload, if there is
 * one, and then calls task_measure. free() frees a task. */
struct task *task_create(const struct task *fields, const char *id);
void task_measure(struct task *task);

/* The bytes that it takes from the allocator. */
int64_t task_cost(const struct task *task);

static inline char *task_id(const struct task *task) {
    return (char *)&task->next[task->height];
}

static inline char *task_payload(const struct task *task) {
    return task_id(task) + task->id_size;
}

/* Moves every task of `other` to the end of `chain`. */
static inline void chain_join(struct chain *chain, struct chain *other) {
    if (!other->first)
        return;
    *(chain->last ? &chain->last->next[0] : &chain->first) = other->first;
    chain->last = other->last;
    chain->count += other->count;
    *other = (struct chain){0};
}

static inline void chain_push(struct chain *chain, struct task *task) {
    task->next[0] = NULL;
    chain_join(chain, &(struct chain){task, task, 1});
}

/* Returns null if it is empty. */
static inline struct task *chain_pop(struct chain *chain) {
    struct task *task = chain->first;
    if (!task)
        return NULL;
    chain->first = task->next[0];
    if (!chain->first)
        chain->last = NULL;
    chain->count--;
    return task;
}

#endif
