/* The run queue: an MPSC queue at whose consumer's end any number of workers take turns, and park
 * while it is empty. Any thread may call. */
#ifndef EXECUTOR_CHANNEL_H
#define EXECUTOR_CHANNEL_H

#include "executor/mpsc.h"
#include "platform/mutex.h"

/* Its counters are all sequentially consistent. */
struct channel {
    struct mpsc queue;
    struct mutex consumer; /* Held for one pop, or a sift. */
    /* Nodes that no receiver has claimed or, if negative, receivers that wait for one. */
    alignas(CACHE_LINE) _Atomic int64_t balance;
    _Atomic uint32_t grants; /* Nodes sent to waiting receivers and not yet picked up. */
    _Atomic bool expecting;  /* One waiting receiver should spin instead of parking. */
    _Atomic bool spinning;   /* One does, and no sender has counted on that yet. */
    _Atomic bool closed;
};

/* `channel` is zeroed. */
void channel_init(struct channel *channel);

/* Lock-free. Wakes a receiver only if none that is awake is about to take the node. */
void channel_send(struct channel *channel, struct mpsc_node *node);

/* Blocks for the oldest node. Returns null once the channel is closed. */
struct mpsc_node *channel_receive(struct channel *channel);

/* Takes nodes out of turn, as mpsc_sift does. `take` may take a node only after channel_claim. */
void channel_sift(struct channel *channel, bool (*take)(void *context, struct mpsc_node *node),
                  void *context);

/* False if every node is spoken for by a receiver. */
bool channel_claim(struct channel *channel);

/* Says whether a node is about to be sent, so that a receiver should be awake for it. */
void channel_expect(struct channel *channel, bool expecting);

/* Ends one receive of each receiver. The channel is empty, and nothing more is sent. */
void channel_close(struct channel *channel, uint32_t receivers);

#endif
