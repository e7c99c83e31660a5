/* An inbox is a small ring that carries new entries from one thread, its owner, to whichever thread
 * holds the queues' lock. The owner empties the inbox itself when nobody else has, so an inbox
 * never overflows. */
#ifndef TIMER_QUEUE_INBOX_H
#define TIMER_QUEUE_INBOX_H

#include <stdatomic.h>

#include "platform/ring.h"
#include "platform/tuning.h"
#include "timer/slot/entry.h"

/* A zeroed inbox is empty. */
struct inbox {
    /* The owner writes the next three fields. */
    alignas(CACHE_LINE) _Atomic uint32_t pushed;
    /* The inbox is in `struct inboxes`. The gathering thread clears this flag. */
    _Atomic bool listed;
    struct inbox *next_announced;

    /* The next two fields are written under the queues' lock. */
    alignas(CACHE_LINE) _Atomic uint32_t taken;
    struct ring link;

    alignas(CACHE_LINE) struct entry entries[INBOX_ENTRIES];
};

/* The inboxes that have new entries. Listing them means that a gathering costs nothing for threads
 * that have armed nothing. */
struct inboxes {
    /* Owners push their inboxes onto this stack. */
    alignas(CACHE_LINE) struct inbox *_Atomic announced;
    /* Inboxes move from `announced` to these lists, which the queues' lock guards. `emptying` has
     * the inboxes that the gathering in progress has yet to reach, and `later` has those for the
     * next gathering. */
    alignas(CACHE_LINE) struct ring emptying, later;
};

void inboxes_init(struct inboxes *inboxes);

/* Adds an entry to the inbox. Only the owner calls this function. It ends with a sequentially
 * consistent write, after which any gathering that begins finds the entry. */
void inbox_push(struct inbox *inbox, struct inboxes *inboxes, const struct entry *entry);

/* Returns how many entries the inbox holds. Only the owner calls this function. The load of `taken`
 * acquires, because the owner may go on to overwrite entries that inbox_empty_locked has read. */
static inline uint32_t inbox_count(const struct inbox *inbox) {
    return atomic_load_explicit(&inbox->pushed, memory_order_relaxed) -
           atomic_load_explicit(&inbox->taken, memory_order_acquire);
}

/* Begins a gathering: moves every inbox that has been announced so far to `emptying`. */
void inboxes_begin_locked(struct inboxes *inboxes);

/* Removes and returns the first inbox of `emptying`, which must have one. The caller must empty
 * that inbox now. */
struct inbox *inboxes_next_locked(struct inboxes *inboxes);

/* Takes every entry out of the inbox, and passes the entries to `accept`. */
void inbox_empty_locked(struct inbox *inbox,
                        void (*accept)(void *context, const struct entry *entries, uint32_t count),
                        void *context);

/* Takes an empty inbox off the lists, after which its owner may free it. Only the owner calls this
 * function. */
void inbox_close_locked(struct inbox *inbox, struct inboxes *inboxes);

#endif
