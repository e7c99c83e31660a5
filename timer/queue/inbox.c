/* Fills and empties inboxes, and finds the inboxes that have new entries. */
#include "timer/queue/inbox.h"

/* The owner prefetches this many entries ahead. The thread that empties the inbox read those cache
 * lines last, so they are in its cache. */
enum { WRITE_AHEAD = 8 };

void inboxes_init(struct inboxes *inboxes) {
    ring_init(&inboxes->emptying);
    ring_init(&inboxes->later);
}

/*  owner                       gathering thread
 *  store `pushed`              exchange `listed` to false
 *  exchange `listed` to true   load `pushed`
 *
 * If the owner's exchange comes first, the gathering thread sees the entry. If not, the owner
 * announces the inbox again. */
void inbox_push(struct inbox *inbox, struct inboxes *inboxes, const struct entry *entry) {
    const uint32_t pushed = atomic_load_explicit(&inbox->pushed, memory_order_relaxed);
    inbox->entries[pushed % INBOX_ENTRIES] = *entry;
    prefetch_to_write(&inbox->entries[(pushed + WRITE_AHEAD) % INBOX_ENTRIES]);
    /* The release store publishes the entry to the acquire load in inbox_empty_locked. */
    atomic_store_explicit(&inbox->pushed, pushed + 1, memory_order_release);
    if (!atomic_exchange(&inbox->listed, true)) {
        struct inbox *top = atomic_load_explicit(&inboxes->announced, memory_order_relaxed);
        do {
            inbox->next_announced = top;
        } while (!atomic_compare_exchange_weak(&inboxes->announced, &top, inbox));
    }
}

static void announced_collect_locked(struct inboxes *inboxes) {
    struct inbox *inbox = atomic_load(&inboxes->announced) != NULL
                              ? atomic_exchange(&inboxes->announced, NULL)
                              : NULL;
    for (; inbox != NULL; inbox = inbox->next_announced) {
        ring_append(&inboxes->later, &inbox->link);
    }
}

void inboxes_begin_locked(struct inboxes *inboxes) {
    announced_collect_locked(inboxes);
    while (!ring_is_empty(&inboxes->later)) {
        ring_move(&inboxes->emptying, inboxes->later.next);
    }
}

struct inbox *inboxes_next_locked(struct inboxes *inboxes) {
    struct inbox *inbox = CONTAINER_OF(inboxes->emptying.next, struct inbox, link);
    ring_remove(&inbox->link);
    atomic_exchange(&inbox->listed, false);
    return inbox;
}

void inbox_empty_locked(struct inbox *inbox,
                        void (*accept)(void *context, const struct entry *entries, uint32_t count),
                        void *context) {
    const uint32_t pushed = atomic_load_explicit(&inbox->pushed, memory_order_acquire);
    uint32_t taken = atomic_load_explicit(&inbox->taken, memory_order_relaxed);
    while (taken != pushed) {
        const uint32_t to_end = INBOX_ENTRIES - taken % INBOX_ENTRIES;
        const uint32_t count = pushed - taken < to_end ? pushed - taken : to_end;
        accept(context, &inbox->entries[taken % INBOX_ENTRIES], count);
        taken += count;
    }
    /* The release store pairs with the load in inbox_count, after which the owner may overwrite the
     * entries that were read here. */
    atomic_store_explicit(&inbox->taken, taken, memory_order_release);
}

/* The load is relaxed, because only the calling thread sets `listed`, and other threads clear it
 * only under the queues' lock. */
void inbox_close_locked(struct inbox *inbox, struct inboxes *inboxes) {
    if (atomic_load_explicit(&inbox->listed, memory_order_relaxed)) {
        announced_collect_locked(inboxes);
        ring_remove(&inbox->link);
    }
}
