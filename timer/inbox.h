/* Inboxes: each an unbounded queue of new hints from one thread to whoever holds the queue. Neither
 * side ever waits for the other. */
#ifndef TIMER_INBOX_H
#define TIMER_INBOX_H

#include "platform/compiler.h"
#include "timer/hint.h"

struct inbox {
    /* Written by the owning thread. */
    alignas(CACHE_LINE) struct segment *writing;
    uint32_t write_at;
    _Atomic uint64_t pushed;
    struct inbox *next_listed;
    _Atomic bool listed; /* On the stack of inboxes to drain. Cleared by the drainer. */

    /* Guarded by the queue's lock. */
    alignas(CACHE_LINE) struct segment *reading;
    uint32_t read_at;
    uint64_t drained;
};

/* The inboxes that have news, so that draining costs nothing for threads that have none. */
struct inbox_stack {
    alignas(CACHE_LINE) struct inbox *_Atomic top;
};

/* `inbox` is zeroed. False if there is no memory. */
bool inbox_init(struct inbox *inbox, struct memory *memory);
void inbox_destroy(struct inbox *inbox, struct memory *memory);

/* For the owner: tries to make room for the next push. */
void inbox_reserve(struct inbox *inbox, struct memory *memory);

/* For the owner. Allocates nothing: false if there is no room. Ends with a sequentially consistent
 * write, after which any inbox_drain_all finds the hint. */
bool inbox_push(struct inbox *inbox, struct inbox_stack *stack, const struct hint *hint);

/* Passes every hint pushed before this call to `accept`. */
void inbox_drain_all(struct inbox_stack *stack, struct memory *memory,
                     void (*accept)(void *context, const struct hint *hints, uint32_t count),
                     void *context);

#endif
