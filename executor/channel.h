/* A run queue: an MPSC queue at whose consumer's end any number of workers take turns, and park
 * while it is empty. Any thread may call. */
#ifndef EXECUTOR_CHANNEL_H
#define EXECUTOR_CHANNEL_H

#include "executor/mpsc.h"
#include "platform/mutex.h"

/* Its atomics are sequentially consistent, unless they say otherwise. */
struct channel {
    struct mpsc queue;
    struct mutex consumer;    /* Held for one pop, or a slice of a purge. Guards the next. */
    struct mpsc_node *purged; /* The node that a purge has reached, or null. */

    alignas(CACHE_LINE) _Atomic int64_t available; /* Nodes that nobody has claimed. */
    _Atomic uint32_t sleepers;                     /* Receivers that park, or are about to. */
    _Atomic uint32_t notified; /* 1 while a wake-up is on its way, so that no other is needed. */
    _Atomic bool expecting;    /* One waiting receiver should spin instead of parking. */
    _Atomic bool spinning;     /* One spins, so a sender need wake nobody. */
    _Atomic bool sent;         /* Since it began to. Relaxed: it only sets the length of a pause. */
    _Atomic bool closed;
};

/* `channel` is zeroed. */
void channel_init(struct channel *channel);

/* Lock-free. Wakes a receiver only if none is already on its way. */
void channel_send(struct channel *channel, struct mpsc_node *node);

/* Claims a node for the caller to pop, or returns false if all are spoken for. */
bool channel_claim(struct channel *channel);

/* Blocks until it has claimed one. Returns false once the channel is closed. */
bool channel_await(struct channel *channel);

/* Takes the oldest node, for a caller that has claimed one. Needs `consumer`. */
struct mpsc_node *channel_pop_locked(struct channel *channel);

/* Walks on from the last call, until the end or until `weigh` has added up to `budget`, and returns
 * the nodes that it found stale, linked by `next`. */
struct mpsc_node *channel_purge(struct channel *channel, size_t budget,
                                size_t (*weigh)(void *context, struct mpsc_node *node,
                                                bool *is_stale),
                                void *context);

/* Says whether a node is about to be sent, so that a receiver should be awake for it. */
void channel_expect(struct channel *channel, bool expecting);

/* Ends every wait. The channel is empty, and nothing more is sent. */
void channel_close(struct channel *channel);

#endif
