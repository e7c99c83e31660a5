/* Tasks in the order of their keys. It takes no lock, and frees nothing. */
#ifndef SCHEDULER_QUEUE_H
#define SCHEDULER_QUEUE_H

#include "scheduler/task.h"

/* Zeroed, it is empty. A task's next[0] is the one after it. */
struct queue {
    struct task *first[MAX_HEIGHT];
};

/* Where a key is, or would be. Valid until the queue changes. */
struct place {
    struct task *before, *at; /* The last task before the key and the first from it on, or null. */
    struct task **links[MAX_HEIGHT];
};

void queue_find(struct queue *queue, struct key key, struct place *place);

void queue_insert(const struct place *place, struct task *task);

/* Removes place->at. */
void queue_remove(const struct place *place);

/* Removes place->at and all after it. They stay linked by next[0]. */
void queue_truncate(const struct place *place);

/* Removes the first task, whose links stay as they are. */
void queue_pop(struct queue *queue);

#endif
