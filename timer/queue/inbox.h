/* Inboxes: each a small ring of new entries, from one thread to whoever holds the queues. Its owner
 * drains it when nobody else has, so it never overflows. */
#ifndef TIMER_QUEUE_INBOX_H
#define TIMER_QUEUE_INBOX_H

#include <stdatomic.h>

#include "platform/ring.h"
#include "platform/tuning.h"
#include "timer/slot/entry.h"

/* Empty when zeroed. */
struct inbox {
    /* Written by the owning thread. */
    alignas(CACHE_LINE) _Atomic uint32_t pushed;
    _Atomic bool listed; /* It is among the inboxes with news. Cleared by the drainer. */
    struct inbox *next_announced;

    /* Written under the queues' lock. */
    alignas(CACHE_LINE) _Atomic uint32_t taken;
    struct ring link;

    alignas(CACHE_LINE) struct entry entries[INBOX_ENTRIES];
};

/* The inboxes that have news, so that draining costs nothing for threads that have none. */
struct inboxes {
    alignas(CACHE_LINE) struct inbox *_Atomic announced; /* A stack, which owners push onto. */
    /* Taken from that stack, and guarded by the queues' lock: those that the drain in progress has
     * yet to reach, and those for the next one. */
    alignas(CACHE_LINE) struct ring emptying, later;
};

void inboxes_init(struct inboxes *inboxes);

/* For the owner. Ends with a sequentially consistent write, after which any drain that begins finds
 * the entry. */
void inbox_push(struct inbox *inbox, struct inboxes *inboxes, const struct entry *entry);

/* For the owner. Acquire: it may write over what inbox_empty_locked has read. */
static inline uint32_t inbox_count(const struct inbox *inbox) {
    return atomic_load_explicit(&inbox->pushed, memory_order_relaxed) -
           atomic_load_explicit(&inbox->taken, memory_order_acquire);
}

/* Begins a drain of all that has been pushed. */
void inboxes_begin_locked(struct inboxes *inboxes);

/* The next inbox of that drain, which the caller must drain now. There is one. */
struct inbox *inboxes_next_locked(struct inboxes *inboxes);

/* Passes each of its entries to `accept`. */
void inbox_empty_locked(struct inbox *inbox,
                        void (*accept)(void *context, const struct entry *entries, uint32_t count),
                        void *context);

/* For the owner of a drained inbox, which may then free it. */
void inbox_close_locked(struct inbox *inbox, struct inboxes *inboxes);

#endif
