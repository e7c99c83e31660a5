/* Creates the queues, and moves entries from the inboxes into them. */
#include "timer/queue/queues.h"

#include <string.h>

#include "timer/queue/recovery.h"

static void queue_free(struct queue *queue) {
    queue_destroy(queue);
    memory_free(queue->pages->memory, queue, sizeof *queue);
}

/* A wheel cannot follow a clock that steps back, so the queue for such a clock is only a heap. */
static struct queue *queue_create_locked(struct queues *queues, enum queue_id id) {
    struct queue *queue =
        memory_allocate(queues->table->memory, sizeof *queue, alignof(struct queue));
    if (queue == NULL) {
        return NULL;
    }
    memset(queue, 0, sizeof *queue);
    queue->id = id;
    queue->base = queue_traits(id).base;
    queue->has_tick_thread = queues->has_tick_thread;
    queue->table = queues->table;
    queue->pages = queues->table->pages;
    queue->budget = &queues->budget;
    queue->dispatched_until = &queues->dispatched_until[id];
    if (!queue_init(queue, base_can_step(queue->base) ? TICK_QUEUE_HEAP : queues->kind)) {
        queue_free(queue);
        return NULL;
    }
    return queue;
}

/* Sizes each heap's directory for all the timers that exist, and some more. Returns false if there
 * is no memory. */
static bool heaps_expect_locked(struct queues *queues) {
    const size_t timers = table_used(queues->table) * 3 / 2 + LOCAL_SLOTS;
    bool granted = true;
    FOR_EACH_QUEUE(queue, queues) {
        const size_t entries = queue_count_locked(queue);
        granted &=
            heap_expect(&queue->heap, queues->table->pages, entries > timers ? entries : timers);
    }
    atomic_store_explicit(&queues->expected, granted ? timers : 0, memory_order_relaxed);
    return granted;
}

bool queues_reserve(struct queues *queues, size_t timers) {
    bool granted = pages_reserve(queues->table->pages, timers);
    if (granted && timers > atomic_load_explicit(&queues->expected, memory_order_relaxed)) {
        queues_lock_last(queues, 0);
        granted = heaps_expect_locked(queues);
        queues_unlock(queues);
    }
    return granted;
}

bool queues_provide(struct queues *queues, enum queue_id id) {
    if (queues_get(queues, id) == NULL) {
        queues_lock_last(queues, 0);
        if (queues_get(queues, id) == NULL) {
            atomic_store(&queues->by_id[id], queue_create_locked(queues, id));
            heaps_expect_locked(queues);
        }
        queues_unlock(queues);
    }
    return queues_get(queues, id) != NULL;
}

bool queues_init(struct queues *queues, struct table *table, tick_queue kind,
                 bool has_tick_thread) {
    queues->table = table;
    queues->kind = kind;
    queues->has_tick_thread = has_tick_thread;
    for (uint32_t id = 0; id < QUEUE_COUNT; id++) {
        atomic_init(&queues->dispatched_until[id], TIME_MIN);
    }
    inboxes_init(&queues->inboxes);
    return queues_provide(queues, QUEUE_ORDINARY);
}

void queues_destroy(struct queues *queues) {
    for (uint32_t id = 0; id < QUEUE_COUNT; id++) {
        if (queues_get(queues, id) != NULL) {
            queue_free(queues_get(queues, id));
        }
    }
}

void queues_lock(struct queues *queues, int64_t budget) {
    ranked_mutex_lock_first(&queues->lock);
    queues_grant_locked(queues, budget);
}

void queues_lock_last(struct queues *queues, int64_t budget) {
    ranked_mutex_lock_last(&queues->lock);
    queues_grant_locked(queues, budget);
}

size_t queues_count_locked(const struct queues *queues) {
    size_t count = 0;
    FOR_EACH_QUEUE(queue, queues) {
        count += queue_count_locked(queue);
    }
    return count;
}

int64_t queues_unlock(struct queues *queues) {
    const int64_t left = queues_budget_locked(queues);
    atomic_store_explicit(&queues->count, queues_count_locked(queues), memory_order_relaxed);
    mutex_unlock(&queues->lock.mutex);
    return left;
}

/* Adds entries from an inbox to their queues. Once a queue's gathering is complete, an entry that
 * arrives already due is deferred until the next gathering. */
static void entries_accept_locked(void *context, const struct entry *entries, uint32_t count) {
    struct queues *queues = context;
    for (const struct entry *entry = entries; entry != entries + count; entry++) {
        struct queue *queue = queues_get(queues, entry_queue(entry));
        if (UNLIKELY(entry->deadline <= queue->now) && !(queues->gathering & 1U << queue->id)) {
            queue_defer_locked(queue, entry, entry->deadline);
        } else {
            queue_add_locked(queue, entry);
        }
    }
    queues->budget.spent += count;
}

void queues_empty_inbox_locked(struct queues *queues, struct inbox *inbox, struct instant at) {
    FOR_EACH_QUEUE(queue, queues) {
        queue_follow_locked(queue, at.on[queue->base]);
    }
    inbox_empty_locked(inbox, entries_accept_locked, queues);
    heaps_expect_locked(queues);
}

static bool inboxes_empty_locked(struct queues *queues) {
    for (; !ring_is_empty(&queues->inboxes.emptying); queues->budget.spent++) {
        if (!budget_remains(&queues->budget)) {
            return false;
        }
        inbox_empty_locked(inboxes_next_locked(&queues->inboxes), entries_accept_locked, queues);
    }
    return true;
}

static bool gathering_complete_locked(struct queues *queues) {
    for (uint32_t id = 0; id < QUEUE_COUNT; id++) {
        if ((queues->gathering & 1U << id) && !queue_readmit_locked(queues_get(queues, id))) {
            return false;
        }
    }
    if (!inboxes_empty_locked(queues)) {
        return false;
    }
    for (uint32_t id = 0; id < QUEUE_COUNT; id++) {
        if ((queues->gathering & 1U << id) && recovery_run_locked(queues_get(queues, id))) {
            inboxes_begin_locked(&queues->inboxes);
        }
    }
    if (!inboxes_empty_locked(queues)) {
        return false;
    }
    heaps_expect_locked(queues);
    queues->gathering = 0;
    return true;
}

bool queues_gather_locked(struct queues *queues, uint32_t which, struct instant at) {
    if (queues->gathering != 0) {
        const bool completed = gathering_complete_locked(queues);
        if (!completed || queues_budget_locked(queues) < WORK_UNLIMITED / 2) {
            return completed;
        }
    }
    FOR_EACH_QUEUE(queue, queues) {
        if (which & 1U << queue->id) {
            queue_advance_locked(queue, at.on[queue->base]);
            queues->gathering |= 1U << queue->id;
        }
    }
    inboxes_begin_locked(&queues->inboxes);
    return gathering_complete_locked(queues);
}

bool queues_compact_locked(struct queues *queues, bool thorough) {
    for (; queues->compacting < QUEUE_COUNT; queues->compacting++) {
        struct queue *queue = queues_get(queues, queues->compacting);
        queues->compaction.thorough = thorough;
        if (queue != NULL && !compaction_run_locked(&queues->compaction, queue)) {
            return false;
        }
        queues->compaction = (struct compaction){0};
    }
    queues->compacting = QUEUE_ORDINARY;
    return true;
}
