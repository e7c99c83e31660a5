/* A skip list, which costs a task 11 bytes on average and can be cut at any key. */
#include "scheduler/queue.h"

void queue_find(struct queue *queue, struct key key, struct place *place) {
    struct task **links = queue->first;
    place->before = NULL;
    for (int level = MAX_HEIGHT - 1; level >= 0; level--) {
        while (links[level] && key_precedes(links[level]->key, key)) {
            place->before = links[level];
            links = place->before->next;
        }
        place->links[level] = &links[level];
    }
    place->at = links[0];
}

void queue_insert(const struct place *place, struct task *task) {
    for (int level = 0; level < task->height; level++) {
        task->next[level] = *place->links[level];
        *place->links[level] = task;
    }
}

void queue_remove(const struct place *place) {
    for (int level = 0; level < place->at->height; level++)
        *place->links[level] = place->at->next[level];
}

void queue_truncate(const struct place *place) {
    for (int level = 0; level < MAX_HEIGHT; level++)
        *place->links[level] = NULL;
}

void queue_pop(struct queue *queue) {
    const struct task *task = queue->first[0];
    for (int level = 0; level < task->height; level++)
        queue->first[level] = task->next[level];
}
