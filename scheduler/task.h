/* A task in memory: one allocation, with its text as the database has it. */
#ifndef SCHEDULER_TASK_H
#define SCHEDULER_TASK_H

#include <tickpool.h>

#include "scheduler/key.h"

enum { MAX_HEIGHT = 16 };

struct task {
    struct key key;
    tick_timer timer; /* Shared by the tasks of one millisecond. Zero if it was due when loaded. */
    uint32_t id_size, payload_size;
    uint32_t escaped_size; /* Of the id and the payload together, as JSON without the quotes. */
    bool has_payload;
    uint8_t height;
    struct task *next[]; /* `height` links for the queue. The id and the payload follow them. */
};

/* The caller fills in the payload, unless there is none, then calls task_measure. One thread at a
 * time may create tasks, and free() frees one. */
struct task *task_create(struct key key, const char *id, size_t id_size, bool has_payload,
                         size_t payload_size);
void task_measure(struct task *task);

/* The bytes that it takes from the allocator. */
int64_t task_cost(const struct task *task);

static inline char *task_id(const struct task *task) {
    return (char *)&task->next[task->height];
}

static inline char *task_payload(const struct task *task) {
    return task_id(task) + task->id_size;
}

#endif
