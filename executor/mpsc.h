/* An intrusive, unbounded FIFO queue: any number of threads push, lock-free, and one pops. */
#ifndef EXECUTOR_MPSC_H
#define EXECUTOR_MPSC_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "platform/compiler.h"

struct mpsc_node {
    struct mpsc_node *_Atomic next;
};

struct mpsc {
    alignas(CACHE_LINE) struct mpsc_node *_Atomic newest; /* Exchanged by producers. */
    alignas(CACHE_LINE) struct mpsc_node *oldest;         /* The consumer's own. */
    struct mpsc_node filler; /* Queued behind the last node, so that that one can leave. */
};

static inline void mpsc_init(struct mpsc *queue) {
    atomic_init(&queue->filler.next, NULL);
    atomic_init(&queue->newest, &queue->filler);
    queue->oldest = &queue->filler;
}

/* A push's first step: takes the last place, and returns the node that had it. */
static inline struct mpsc_node *mpsc_reserve(struct mpsc *queue, struct mpsc_node *node) {
    atomic_store_explicit(&node->next, NULL, memory_order_relaxed);
    /* Acquire and release: that store precedes the next producer's link. */
    return atomic_exchange_explicit(&queue->newest, node, memory_order_acq_rel);
}

/* Its second step. Release: publishes the node to the acquire loads in mpsc_pop. */
static inline void mpsc_link(struct mpsc_node *previous, struct mpsc_node *node) {
    atomic_store_explicit(&previous->next, node, memory_order_release);
}

static inline void mpsc_push(struct mpsc *queue, struct mpsc_node *node) {
    mpsc_link(mpsc_reserve(queue, node), node);
}

/* Returns the oldest node, which may be pushed again at once. Null means that the queue is empty,
 * or that a producer is between its two steps and hides the nodes around its own. */
static inline struct mpsc_node *mpsc_pop(struct mpsc *queue) {
    if (queue->oldest == &queue->filler) {
        struct mpsc_node *first = atomic_load_explicit(&queue->filler.next, memory_order_acquire);
        if (first == NULL) {
            return NULL;
        }
        queue->oldest = first;
    }
    struct mpsc_node *node = queue->oldest;
    /* Relaxed: the filler is queued only behind a newer node or this one, and the consumer, who
     * queues it, sees its own exchange. */
    if (atomic_load_explicit(&queue->newest, memory_order_relaxed) == node) {
        mpsc_push(queue, &queue->filler);
    }
    struct mpsc_node *next = atomic_load_explicit(&node->next, memory_order_acquire);
    if (next == NULL) {
        return NULL;
    }
    queue->oldest = next;
    return node;
}

#endif
