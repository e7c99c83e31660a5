/* A service's queues, and the inboxes that feed them, share one lock and one budget. The caller of
 * a function that ends in _locked holds that lock. Any thread may call the other functions. */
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
    /* Each queue but the ordinary one is null until a timer needs it. The pointers are set under
     * `lock`. */
    struct queue *_Atomic by_id[QUEUE_COUNT];

    struct inboxes inboxes;
    /* The next three fields are written under `lock`. */
    alignas(CACHE_LINE) _Atomic int64_t dispatched_until[QUEUE_COUNT];
    /* The number of entries in all queues when the lock was last given up. */
    alignas(CACHE_LINE) _Atomic size_t count;
    _Atomic size_t expected; /* The number of timers that the heaps' directories are sized for. */

    alignas(CACHE_LINE) struct ranked_mutex lock; /* This lock guards the fields below. */
    struct budget budget;
    uint32_t gathering; /* A bit for each queue whose gathering is not complete. */
    enum queue_id compacting;
    struct compaction compaction;
};

/* The caller has zeroed `queues`. Returns false if there is no memory; either way the caller must
 * call queues_destroy later. */
bool queues_init(struct queues *queues, struct table *table, tick_queue kind, bool has_tick_thread);
void queues_destroy(struct queues *queues);

/* Reserves the memory that the entries of `timers` timers need. Returns false if there is no
 * memory. */
bool queues_reserve(struct queues *queues, size_t timers);

/* Creates the queue `id` if it does not exist. Returns false if there is no memory. */
bool queues_provide(struct queues *queues, enum queue_id id);

static inline struct queue *queues_get(const struct queues *queues, enum queue_id id) {
    return atomic_load(&queues->by_id[id]);
}

/* Returns the first queue that exists with an id of `id` or above, or null. */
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

/* The driver takes the lock with queues_lock, and may then touch about `budget` entries.
 * queues_unlock returns what is left of the budget, which is negative if the last step went
 * over. */
void queues_lock(struct queues *queues, int64_t budget);
int64_t queues_unlock(struct queues *queues);

/* Takes the lock as queues_lock does, but lets the driver go first. Every other thread uses this
 * function. */
void queues_lock_last(struct queues *queues, int64_t budget);

/* Replaces what is left of the budget. */
static inline void queues_grant_locked(struct queues *queues, int64_t budget) {
    queues->budget.limit = queues->budget.spent + (uint64_t)time_max(budget, 0);
}

/* Returns what is left of the budget, as queues_unlock does. */
static inline int64_t queues_budget_locked(const struct queues *queues) {
    return (int64_t)(queues->budget.limit - queues->budget.spent);
}

size_t queues_count_locked(const struct queues *queues);

/* Moves all of one inbox's entries into the queues, even if that exceeds the budget. */
void queues_empty_inbox_locked(struct queues *queues, struct inbox *inbox, struct instant at);

/* Gathers the inboxes, and so gets the queues that have a bit in `which` ready to hand out what is
 * due. Every entry that was pushed before the call is taken in. An entry that is pushed afterwards
 * and is already due will be deferred.
 *
 * Returns false if the budget ran out first. No entry may then be taken. The next call completes
 * this gathering, and goes on to begin a new one only if its budget is unlimited. */
bool queues_gather_locked(struct queues *queues, uint32_t which, struct instant at);

/* Goes on with a round of compaction through every queue. Returns true once the round is over. */
bool queues_compact_locked(struct queues *queues, bool thorough);

#endif
