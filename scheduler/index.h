/* Finds a task by its id. It takes no lock, and frees no task. */
#ifndef SCHEDULER_INDEX_H
#define SCHEDULER_INDEX_H

#include "scheduler/task.h"

/* Zeroed, it is empty. */
struct index {
    struct task **buckets;
    size_t size, count;
    uint64_t seed;
};

struct task *index_find(const struct index *index, const char *id, size_t id_size);

/* No task with that id may be in it. */
void index_add(struct index *index, struct task *task);
void index_remove(struct index *index, struct task *task);

/* Empties it, and marks each task as void. */
void index_void_all(struct index *index);

#endif
