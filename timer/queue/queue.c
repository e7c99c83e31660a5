/* Moves entries through the wheel, the sorter and the heap, and takes them out in order. */
#include "timer/queue/queue.h"

#include <string.h>

/* Looking at every bucket costs this much of a budget. */
enum { OPENING_WORK = WHEEL_BUCKETS / 16 };
/* A bucket that must be opened within this time is opened now, while the driver is awake. */
#define OPEN_IN_PASSING (2 * TIME_MS)
#define BUSY_RETRY (50 * TIME_US)

/* The hashed wheel's second level has buckets as narrow as its first level's, and holds the entries
 * of all later rounds. */
static const struct wheel_shape wheel_shapes[] = {
    [TICK_QUEUE_TIERED] = {WHEEL_LEVELS, WHEEL_DIGIT_BITS, WHEEL_DIGIT_BITS, .tick_bits = 20},
    [TICK_QUEUE_HEAP] = {.levels = 0, .tick_bits = 20},
    [TICK_QUEUE_HASHED] = {.levels = 2, .digit_bits = WHEEL_DIGIT_BITS + 2, .tick_bits = 24},
};

bool queue_init(struct queue *queue, tick_queue kind) {
    queue->now = TIME_MIN;
    queue->opening_from = queue->deferred_until = queue->lost.deadline = TIME_NEVER;
    wheel_init(&queue->wheel, wheel_shapes[kind]);
    return heap_init(&queue->heap, queue->pages);
}

void queue_destroy(struct queue *queue) {
    heap_destroy(&queue->heap, queue->pages);
}

size_t queue_count_locked(const struct queue *queue) {
    return queue->heap.count + queue->wheel.count + queue->cascade.count +
           sorter_count(&queue->sorter) + queue->sorted[0].count + queue->sorted[1].count +
           queue->deferred.count;
}

/* ---- In ---- */

/* The cursor stands still while the entries of its tick are being sorted. */
void queue_follow_locked(struct queue *queue, int64_t now) {
    if (queue->opening_from == TIME_NEVER) {
        wheel_follow(&queue->wheel, now);
    }
}

static void queue_lose_locked(struct queue *queue, struct entry entry) {
    if (entry_before(&entry, &queue->lost)) {
        queue->lost = entry;
    }
}

void queue_add_to_heap_locked(struct queue *queue, const struct entry *entry) {
    struct heap *heap = &queue->heap;
    while (entry_before(entry, &queue->lost) && !heap_push(heap, queue->pages, entry)) {
        if (heap->count == 1 && entry_before(heap_at(heap, 0), entry)) {
            queue_lose_locked(queue, *entry);
        } else {
            const size_t half = heap->count < SEGMENT_ENTRIES ? heap->count : SEGMENT_ENTRIES;
            queue_lose_locked(queue, heap_shed(heap, queue->pages, (half + 1) / 2));
        }
    }
}

void queue_add_locked(struct queue *queue, const struct entry *entry) {
    if (queue->heap.count + queue->wheel.count < SMALL_HEAP ||
        !wheel_add(&queue->wheel, queue->pages, entry)) {
        queue_add_to_heap_locked(queue, entry);
    }
}

void queue_defer_locked(struct queue *queue, const struct entry *entry, int64_t until) {
    queue->deferred_until = time_min(queue->deferred_until, until);
    if (!list_push(&queue->deferred, queue->pages, entry)) {
        queue_lose_locked(queue, *entry);
    }
}

static void dispatched_until_raise_locked(struct queue *queue, int64_t until) {
    if (until > atomic_load_explicit(queue->dispatched_until, memory_order_relaxed)) {
        atomic_store(queue->dispatched_until, until);
    }
}

void queue_advance_locked(struct queue *queue, int64_t now) {
    /* A manual clock can reach TIME_NEVER, but that deadline must never be due. */
    queue->now = time_min(now, TIME_NEVER - 1);
    /* This store must come before the inboxes are emptied: see slot_begin_move. */
    dispatched_until_raise_locked(queue, now);
    queue_follow_locked(queue, now);
}

bool queue_readmit_locked(struct queue *queue) {
    struct list *deferred = &queue->deferred;
    for (; deferred->first != NULL; queue->budget->spent++) {
        if (!budget_remains(queue->budget)) {
            return false;
        }
        queue_add_to_heap_locked(queue, segment_front(deferred->first));
        list_drop(deferred, queue->pages, 1);
    }
    queue->deferred_until = TIME_NEVER;
    return true;
}

/* ---- From the wheel to the sorted list ---- */

/* Deals with one segment of the buckets that are being opened. Live entries in the cursor's tick go
 * to the sorter, and stale ones there are dropped. The other entries are added to the queue again,
 * where they now belong. */
static void cascade_step_locked(struct queue *queue) {
    struct segment *segment = list_detach(&queue->cascade);
    const int64_t until = wheel_opened_until(&queue->wheel);
    for (uint32_t i = segment->begin; i < segment->end; i++) {
        struct entry *entry = &segment->entries[i];
        enum entry_status status = ENTRY_BUSY;
        if (entry->deadline <= until && !queue->sorts_in_heap) {
            table_prefetch(queue->table, segment->entries, i, segment->end);
            status = queue_inspect_locked(queue, entry, false);
        } else {
            queue->budget->spent++;
        }
        const bool sorts =
            status == ENTRY_LIVE && list_push(&queue->sorter.input, queue->pages, entry);
        if (!sorts && status != ENTRY_STALE) {
            queue_add_locked(queue, entry);
        }
    }
    page_give(queue->pages, &segment->page);
}

static void sort_step_locked(struct queue *queue) {
    struct sorter *sorter = &queue->sorter;
    const enum sort_status status = sorter_step(sorter, queue->pages, &queue->budget->spent);
    if (status == SORT_FINISHED) {
        sorter_empty(sorter, &queue->sorted[1]);
        queue->opening_from = TIME_NEVER;
    } else if (status == SORT_NO_MEMORY) {
        sorter_empty(sorter, &queue->cascade);
        queue->sorts_in_heap = true;
    }
}

void queue_open_step_locked(struct queue *queue) {
    if (queue->opening_from == TIME_NEVER) {
        queue->opening_from = queue->wheel.earliest;
        queue->sorts_in_heap = false;
        wheel_open(&queue->wheel, &queue->cascade);
        queue->budget->spent += OPENING_WORK;
        if (queue->has_tick_thread) {
            /* No arming will now reuse an entry of this tick as its early entry. So each sorted
             * entry stays exact or goes stale, and can be handed out without a look at its slot. */
            dispatched_until_raise_locked(queue, wheel_opened_until(&queue->wheel));
        }
    }
    if (queue->cascade.first != NULL) {
        cascade_step_locked(queue);
    } else {
        sort_step_locked(queue);
    }
}

/* Returns when queue_open_step_locked should next be called. */
static int64_t queue_open_at_locked(const struct queue *queue) {
    return queue->opening_from != TIME_NEVER ? TIME_MIN : queue->wheel.open_at;
}

/* ---- Out ---- */

static uint32_t sorted_part(const struct queue *queue) {
    return queue->sorted[0].first == NULL;
}

/* Returns the head of the queue, which is the earlier of the heap's top and the sorted list's
 * front. Returns null if both are empty. */
static struct entry *queue_head_locked(const struct queue *queue) {
    struct segment *first = queue->sorted[sorted_part(queue)].first;
    struct entry *top = queue->heap.count > 0 ? heap_at(&queue->heap, 0) : NULL;
    struct entry *front = first != NULL ? segment_front(first) : NULL;
    return top == NULL || (front != NULL && entry_before(front, top)) ? front : top;
}

/* Returns a time that no entry in the wheel, or on its way to the sorted list, comes before. */
static int64_t queue_unopened_from_locked(const struct queue *queue) {
    return time_min(queue->opening_from, queue->wheel.earliest);
}

struct entry queue_bound_locked(const struct queue *queue) {
    const struct entry *head = queue_head_locked(queue);
    const struct entry unopened = {.deadline = queue_unopened_from_locked(queue)};
    return head != NULL && entry_before(head, &unopened) ? *head : unopened;
}

/* Returns whether the queue may hand out as far as `entry`, which is a real entry or the result of
 * queue_bound_locked. `entry` must not be after `bound`, and must be before any entry that was
 * lost. */
static bool queue_reaches_locked(const struct queue *queue, const struct entry *entry,
                                 const struct entry *bound) {
    return !entry_before(bound, entry) && entry_before(entry, &queue->lost) &&
           !queue->recovery.active;
}

bool queue_has_due_locked(const struct queue *queue) {
    const struct entry first = queue_bound_locked(queue);
    return queue_reaches_locked(queue, &first, &(struct entry){queue->now, UINT64_MAX, 0});
}

/* Opens buckets until the head is the earliest entry of all, and returns the head. Returns null if
 * the earliest entry is after `bound` or the budget is spent. */
static const struct entry *queue_earliest_locked(struct queue *queue, const struct entry *bound) {
    while (budget_remains(queue->budget)) {
        const struct entry first = queue_bound_locked(queue);
        if (!queue_reaches_locked(queue, &first, bound)) {
            return NULL;
        }
        if (first.sequence != 0) {
            return queue_head_locked(queue);
        }
        queue_open_step_locked(queue);
    }
    return NULL;
}

static void head_remove_locked(struct queue *queue, const struct entry *head) {
    if (head == heap_at(&queue->heap, 0)) {
        heap_remove(&queue->heap, queue->pages, 0);
    } else {
        list_drop(&queue->sorted[sorted_part(queue)], queue->pages, 1);
    }
}

static bool is_worth_a_wait(const struct queue *queue, enum entry_status status, uint32_t round) {
    return status == ENTRY_HELD ||
           (status == ENTRY_BUSY && (round < BUSY_SPINS || !queue->has_tick_thread));
}

/* Judges the head against its slot. A stale head is dropped, and an early head is moved to its
 * timer's real deadline. */
static enum entry_status head_inspect_locked(struct queue *queue, const struct entry *head,
                                             bool may_wait) {
    struct entry entry = *head;
    enum entry_status status = queue_inspect_locked(queue, &entry, false);
    for (uint32_t round = 0; may_wait && is_worth_a_wait(queue, status, round); round++) {
        park_backoff(round);
        status = slot_inspect(table_slot(queue->table, entry_index(&entry)), &entry, false);
    }
    if (status == ENTRY_STALE || status == ENTRY_REQUEUED) {
        head_remove_locked(queue, head);
    }
    if (status == ENTRY_REQUEUED) {
        queue_add_locked(queue, &entry);
    }
    return status;
}

/* Moves up to `limit` entries from the sorted list's first segment to `due`, without looking at
 * their slots. */
static void sorted_take_locked(struct queue *queue, struct entry bound, uint32_t limit) {
    bound = entry_before(&queue->lost, &bound) ? queue->lost : bound;
    if (queue->heap.count > 0 && entry_before(heap_at(&queue->heap, 0), &bound)) {
        bound = *heap_at(&queue->heap, 0);
    }
    struct list *sorted = &queue->sorted[sorted_part(queue)];
    const struct entry *entries = segment_front(sorted->first);
    const uint32_t available = segment_count(sorted->first);
    uint32_t count = available < limit ? available : limit;
    if (!entry_before(&entries[count - 1], &bound)) {
        const uint32_t most = count;
        for (count = 1; count < most && entry_before(&entries[count], &bound);) {
            count++;
        }
    }
    memcpy(&queue->due[queue->due_count], entries, count * sizeof *entries);
    queue->due_count += count;
    queue->budget->spent += count;
    list_drop(sorted, queue->pages, count);
}

void queue_take_locked(struct queue *queue, struct entry bound, uint32_t limit) {
    if (bound.deadline > queue->now) {
        bound = (struct entry){queue->now, UINT64_MAX, 0};
    }
    queue->due_count = 0;
    for (const struct entry *head = NULL;
         queue->due_count < limit && (head = queue_earliest_locked(queue, &bound)) != NULL;) {
        if (queue->has_tick_thread && head != heap_at(&queue->heap, 0)) {
            sorted_take_locked(queue, bound, limit - queue->due_count);
            continue;
        }
        const enum entry_status status = head_inspect_locked(queue, head, true);
        if (status == ENTRY_LIVE) {
            queue->due[queue->due_count++] = *head;
        } else if (status == ENTRY_BUSY) {
            queue_defer_locked(queue, head, time_add(queue->now, BUSY_RETRY));
        } else {
            continue;
        }
        head_remove_locked(queue, head);
    }
}

void queue_prune_locked(struct queue *queue) {
    for (const struct entry *head = NULL;
         budget_remains(queue->budget) && (head = queue_head_locked(queue)) != NULL;) {
        const enum entry_status status = head_inspect_locked(queue, head, false);
        if (status != ENTRY_STALE && status != ENTRY_REQUEUED) {
            return;
        }
    }
}

/* A bucket is left closed if a pass for an earlier deadline will come in time to open it, because
 * the entries that arrive for a tick after its opening must go through the heap. */
void queue_prepare_locked(struct queue *queue, int64_t now) {
    const int64_t soon = time_min(time_add(now, OPEN_IN_PASSING), TIME_NEVER - 1);
    while (budget_remains(queue->budget) && queue_open_at_locked(queue) <= soon &&
           queue_open_at_locked(queue) <= time_max(now, queue_bound_locked(queue).deadline)) {
        queue_open_step_locked(queue);
    }
}

/* Returns when a gathering is next needed for the deferred or lost entries, which are outside the
 * queue's order. */
static int64_t queue_gather_at_locked(const struct queue *queue) {
    const int64_t lost = queue->recovery.active ? TIME_MIN : queue->lost.deadline;
    return time_min(lost, queue->deferred_until);
}

int64_t queue_first_locked(struct queue *queue, int64_t until) {
    const struct entry bound = {time_min(until, TIME_NEVER - 1), UINT64_MAX, 0};
    for (const struct entry *head = NULL; (head = queue_earliest_locked(queue, &bound)) != NULL &&
                                          head_inspect_locked(queue, head, true) != ENTRY_LIVE;) {
    }
    const int64_t first =
        time_min(queue_bound_locked(queue).deadline, queue_gather_at_locked(queue));
    return first <= until ? first : TIME_NEVER;
}

int64_t queue_next_locked(const struct queue *queue) {
    const int64_t first = time_min(queue_bound_locked(queue).deadline, queue_open_at_locked(queue));
    return time_min(first, queue_gather_at_locked(queue));
}
