/* A service's queues, with the inboxes that feed them, under one lock and one budget. A function
 * that ends in _locked needs that lock. Any thread may call the others. */
#ifndef TIMER_QUEUE_QUEUES_H
#define TIMER_QUEUE_QUEUES_H

#include "platform/ranked_mutex.h"
#include "timer/queue/compaction.h"
#include "timer/queue/inbox.h"

#define WORK_UNLIMITED (INT64_MAX / 2)

enum { ALL_QUEUES = (1 << QUEUE_COUNT) - 1 };

struct queues {
    struct table *table;
    tick_queue kind;
    bool has_tick_thread;
    struct queue *_Atomic by_id[QUEUE_COUNT]; /* Null until a timer needs it. Set under `lock`. */

    struct inboxes inboxes;
    /* Written under `lock`. */
    alignas(CACHE_LINE) _Atomic int64_t dispatched_until[QUEUE_COUNT];
    alignas(CACHE_LINE) _Atomic size_t count; /* Of entries, when the lock was last given up. */
    _Atomic size_t expected;                  /* How many timers the heaps are ready for. */

    alignas(CACHE_LINE) struct pages pages;

    alignas(CACHE_LINE) struct ranked_mutex lock; /* Guards the rest. */
    struct budget budget;
    uint32_t gathering; /* A bit for each queue whose gathering is not complete. */
    enum queue_id compacting;
    struct compaction compaction;
};

/* `queues` is zeroed. False if there is no memory; either way queues_destroy is due. */
bool queues_init(struct queues *queues, struct table *table, tick_queue kind, bool has_tick_thread);
void queues_destroy(struct queues *queues);

/* Gets the memory that so many timers' entries need. False if there is none. */
bool queues_reserve(struct queues *queues, size_t timers);

/* Sees to it that the queue exists. False if there is no memory. */
bool queues_provide(struct queues *queues, enum queue_id id);

static inline struct queue *queues_get(const struct queues *queues, enum queue_id id) {
    return atomic_load(&queues->by_id[id]);
}

/* The first queue that exists from the one numbered `id` on, or null. */
static inline struct queue *queues_from(const struct queues *queues, uint32_t id) {
    struct queue *queue = NULL;
    for (; id < QUEUE_COUNT && (queue = queues_get(queues, id)) == NULL; id++) {
    }
    return queue;
}

#define FOR_EACH_QUEUE(name, queues)                                                               \
    for (struct queue * (name) = queues_from(queues, 0); (name) != NULL;                           \
         (name) = queues_from(queues, (name)->id + 1))

static inline size_t queues_count(const struct queues *queues) {
    return atomic_load_explicit(&queues->count, memory_order_relaxed);
}

/* Locks for the driver, to touch about `budget` entries. Unlocking returns what is left of that,
 * which is negative if the last step went over. */
void queues_lock(struct queues *queues, int64_t budget);
int64_t queues_unlock(struct queues *queues);

/* The same lock for every other thread, which lets the driver go first. */
void queues_lock_last(struct queues *queues, int64_t budget);

size_t queues_count_locked(const struct queues *queues);

/* Takes in one inbox, whatever the budget. */
void queues_empty_inbox_locked(struct queues *queues, struct inbox *inbox, struct instant at);

/* Gets the queues that `which` has a bit for ready to hand out what is due: takes in all that was
 * armed before the call, and defers what is armed afterwards and already due. Returns false if the
 * budget ran out first; then nothing may be taken, and the next call completes this gathering
 * instead of beginning one, unless its budget is unlimited. */
bool queues_gather_locked(struct queues *queues, uint32_t which, struct instant at);

/* Goes on with a round of compaction through every queue. True once the round is over. */
bool queues_compact_locked(struct queues *queues, bool thorough);

#endif
