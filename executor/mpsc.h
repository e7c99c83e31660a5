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
    alignas(CACHE_LINE) struct mpsc_node *_Atomic newest; /* Producers exchange this pointer. */
    alignas(CACHE_LINE) struct mpsc_node *oldest;         /* Only the consumer uses this pointer. */
    /* The consumer queues the filler behind the last node, so that the last node can be popped. */
    struct mpsc_node filler;
};

static inline void mpsc_init(struct mpsc *queue) {
    atomic_init(&queue->filler.next, NULL);
    atomic_init(&queue->newest, &queue->filler);
    queue->oldest = &queue->filler;
}

/* The first step of a push: makes `node` the newest, and returns the node that was the newest. */
static inline struct mpsc_node *mpsc_reserve(struct mpsc *queue, struct mpsc_node *node) {
    atomic_store_explicit(&node->next, NULL, memory_order_relaxed);
    /* The exchange acquires and releases, so that the store of null above comes before the next
     * producer's store to the same `next`. */
    return atomic_exchange_explicit(&queue->newest, node, memory_order_acq_rel);
}

/* The second step of a push. The release store publishes the node to the acquire loads in
 * mpsc_pop. */
static inline void mpsc_link(struct mpsc_node *previous, struct mpsc_node *node) {
    atomic_store_explicit(&previous->next, node, memory_order_release);
}

static inline void mpsc_push(struct mpsc *queue, struct mpsc_node *node) {
    mpsc_link(mpsc_reserve(queue, node), node);
}

/* Removes and returns the oldest node, which may be pushed again at once. Returns null if the queue
 * is empty. Also returns null while a producer is between the two steps of a push, which hides the
 * node before that producer's and all the nodes after. */
static inline struct mpsc_node *mpsc_pop(struct mpsc *queue) {
    if (queue->oldest == &queue->filler) {
        struct mpsc_node *first = atomic_load_explicit(&queue->filler.next, memory_order_acquire);
        if (first == NULL) {
            return NULL;
        }
        queue->oldest = first;
    }
    struct mpsc_node *node = queue->oldest;
    /* The load is relaxed. Only the consumer queues the filler, and it sees its own exchange, so it
     * never queues the filler twice. If the load misses a newer node, the filler just goes behind
     * that node. */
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
