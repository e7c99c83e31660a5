/* Moving hints through wheel, sorter and heap, and out in order. */
#include "timer/queue.h"

#include <string.h>

enum {
    SLICE_STEPS = 16, /* A step is about one segment's work. */
    BUSY_SPINS = 32,  /* Outlasts the lock of a thread that is not preempted. */
};
#define OPEN_IN_PASSING (2 * TIME_MS) /* A bucket this near is opened while we are awake. */
#define BUSY_RETRY (50 * TIME_US)

static const struct hint nothing_lost = {.deadline = TIME_NEVER};

static const struct wheel_shape shapes[] = {
    [TICK_QUEUE_TIERED] = {.levels = 8, .digit_bits = 6, .tick_bits = 20},
    [TICK_QUEUE_HEAP] = {.levels = 0},
    [TICK_QUEUE_HASHED] = {.levels = 1, .digit_bits = 9, .tick_bits = 24},
};

bool queue_init(struct queue *queue, struct memory *memory, struct table *table, tick_queue kind,
                bool hurried) {
    queue->memory = memory;
    queue->table = table;
    queue->hurried = hurried;
    atomic_init(&queue->unposted, TIME_NEVER);
    atomic_init(&queue->seal, TIME_DAWN);
    queue->opening_from = TIME_NEVER;
    queue->lost = nothing_lost;
    wheel_init(&queue->wheel, shapes[kind]);
    return heap_init(&queue->heap, memory);
}

static void clear_locked(struct queue *queue) {
    queue->heap.count = 0;
    wheel_clear(&queue->wheel, queue->memory);
    sorter_empty(&queue->sorter, &queue->run);
    list_splice(&queue->run, &queue->opening);
    list_clear(&queue->run, queue->memory);
    queue->opening_from = TIME_NEVER;
}

void queue_destroy(struct queue *queue) {
    clear_locked(queue);
    list_clear(&queue->busy, queue->memory);
    heap_destroy(&queue->heap, queue->memory);
}

/* ---- In ---- */

void queue_post(struct queue *queue, struct inbox *inbox, const struct hint *hint) {
    if (!inbox_push(inbox, &queue->inboxes, hint)) {
        int64_t earliest = atomic_load(&queue->unposted);
        while (!atomic_compare_exchange_weak(&queue->unposted, &earliest,
                                             time_min(earliest, hint->deadline))) {
        }
    }
}

static void lose_locked(struct queue *queue, struct hint hint) {
    if (hint_before(&hint, &queue->lost)) {
        queue->lost = hint;
    }
}

void queue_add_to_heap_locked(struct queue *queue, const struct hint *hint) {
    while (hint_before(hint, &queue->lost) && !heap_push(&queue->heap, queue->memory, hint)) {
        lose_locked(queue, heap_shed(&queue->heap));
    }
}

void queue_add_locked(struct queue *queue, const struct hint *hint) {
    /* A few near hints are better off in the heap than behind a big bucket, but a flood is not. */
    const int64_t now = queue->heap.count < 2 * SMALL_HEAP
                            ? atomic_load_explicit(&queue->seal, memory_order_relaxed)
                            : TIME_DAWN;
    if (queue->heap.count + queue->wheel.count < SMALL_HEAP ||
        !wheel_add(&queue->wheel, queue->memory, hint, now)) {
        queue_add_to_heap_locked(queue, hint);
    }
}

static void add_many_locked(void *queue, const struct hint *hints, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        queue_add_locked(queue, &hints[i]);
    }
}

static void move_to_heap_locked(struct queue *queue, struct hint_list *hints) {
    while (hints->first != NULL) {
        queue_add_to_heap_locked(queue, segment_front(hints->first));
        list_drop(hints, queue->memory, 1);
    }
}

void queue_drain_locked(struct queue *queue) {
    inbox_drain_all(&queue->inboxes, queue->memory, add_many_locked, queue);
    if (atomic_load(&queue->unposted) != TIME_NEVER) {
        const int64_t deadline = atomic_exchange(&queue->unposted, TIME_NEVER);
        lose_locked(queue, (struct hint){.deadline = deadline});
    }
}

/* Rebuilds the queue from the slots, once every hint before the lost ones has come out. */
static COLD void recover_locked(struct queue *queue) {
    const struct hint lost = queue->lost;
    queue->lost = nothing_lost;
    clear_locked(queue);
    for (uint32_t index = 0; index < table_size(queue->table); index++) {
        struct hint hint;
        if (slot_recover(table_slot(queue->table, index), index, &lost, &hint)) {
            queue_add_locked(queue, &hint);
        }
    }
}

/* ---- From wheel to run ---- */

static void seal_locked(struct queue *queue, int64_t until) {
    if (until > atomic_load_explicit(&queue->seal, memory_order_relaxed)) {
        atomic_store(&queue->seal, until);
    }
}

/* Sends one segment of the opened bucket on: to the sorter what is live in the cursor's tick, and
 * the rest to the place that it has now. */
static void cascade_locked(struct queue *queue, struct segment *segment) {
    const int64_t until = wheel_opened_until(&queue->wheel);
    for (uint32_t i = segment->begin; i < segment->end; i++) {
        struct hint *hint = &segment->hints[i];
        enum verdict verdict = HINT_BUSY;
        if (hint->deadline <= until) {
            queue_prefetch(queue->table, segment->hints, i, segment->end);
            verdict = queue_inspect(queue, hint, false);
        }
        const bool sorts =
            verdict == HINT_LIVE && list_push(&queue->sorter.input, queue->memory, hint);
        if (!sorts && verdict != HINT_DEAD) {
            queue_add_locked(queue, hint);
        }
    }
    segment_destroy(queue->memory, segment);
}

/* One step in opening the earliest bucket. */
static void open_step_locked(struct queue *queue) {
    if (queue->opening_from == TIME_NEVER) {
        queue->opening_from = queue->wheel.earliest;
        wheel_open(&queue->wheel, &queue->opening);
        if (queue->hurried) {
            /* So the run's hints stay exact or die, and can be handed out unseen. */
            seal_locked(queue, wheel_opened_until(&queue->wheel));
        }
    }
    if (queue->opening.first != NULL) {
        cascade_locked(queue, list_detach(&queue->opening));
        return;
    }
    const enum sort_status status = sorter_step(&queue->sorter, queue->memory);
    if (status == SORT_UNFINISHED) {
        return;
    }
    struct hint_list hints = {0};
    sorter_empty(&queue->sorter, &hints);
    if (status == SORT_FINISHED) {
        list_splice(&queue->run, &hints);
    } else {
        move_to_heap_locked(queue, &hints);
    }
    queue->opening_from = TIME_NEVER;
}

/* When the next step in opening is wanted. */
static int64_t open_at_locked(const struct queue *queue) {
    return queue->opening_from != TIME_NEVER ? TIME_DAWN : queue->wheel.open_at;
}

void queue_prepare_locked(struct queue *queue, int64_t now) {
    const int64_t soon = time_min(time_add(now, OPEN_IN_PASSING), TIME_NEVER - 1);
    for (uint32_t step = 0; step < SLICE_STEPS && open_at_locked(queue) <= soon; step++) {
        open_step_locked(queue);
    }
}

/* ---- Out ---- */

/* The earlier of the heap's top and the run's front, or null. */
static struct hint *head_locked(struct queue *queue) {
    struct hint *top = queue->heap.count > 0 ? &queue->heap.hints[0] : NULL;
    struct hint *front = queue->run.first != NULL ? segment_front(queue->run.first) : NULL;
    return top == NULL || (front != NULL && hint_before(front, top)) ? front : top;
}

/* No hint in the wheel, or on its way to the run, is earlier. */
static int64_t unopened_from_locked(const struct queue *queue) {
    return time_min(queue->opening_from, queue->wheel.earliest);
}

/* The earliest hint of all if it is due by `until`, or else null. Also null if it was lost, unless
 * `may_recover`. */
static struct hint *earliest_locked(struct queue *queue, int64_t until, bool may_recover) {
    until = time_min(until, TIME_NEVER - 1);
    for (;;) {
        struct hint *head = head_locked(queue);
        const bool is_known = head != NULL && hint_before(head, &queue->lost);
        const int64_t deadline = is_known ? head->deadline : queue->lost.deadline;
        if (unopened_from_locked(queue) <= time_min(deadline, until)) {
            open_step_locked(queue);
        } else if (deadline > until || !(is_known || may_recover)) {
            return NULL;
        } else if (is_known) {
            return head;
        } else {
            recover_locked(queue);
        }
    }
}

static void remove_head_locked(struct queue *queue, const struct hint *head) {
    if (head == &queue->heap.hints[0]) {
        heap_remove(&queue->heap, 0);
    } else {
        list_drop(&queue->run, queue->memory, 1);
    }
}

static bool is_worth_a_wait(const struct queue *queue, enum verdict verdict, uint32_t round) {
    return verdict == HINT_HELD ||
           (verdict == HINT_BUSY && (round < BUSY_SPINS || !queue->hurried));
}

/* Judges the head, and if it is dead or early takes it from its place. */
static enum verdict vet_head_locked(struct queue *queue, const struct hint *head, bool may_wait) {
    struct hint hint = *head;
    enum verdict verdict = queue_inspect(queue, &hint, false);
    for (uint32_t round = 0; may_wait && is_worth_a_wait(queue, verdict, round); round++) {
        park_backoff(round);
        verdict = queue_inspect(queue, &hint, false);
    }
    if (verdict == HINT_DEAD || verdict == HINT_REFILED) {
        remove_head_locked(queue, head);
    }
    if (verdict == HINT_REFILED) {
        queue_add_locked(queue, &hint);
    }
    return verdict;
}

/* Takes the run's front and what follows it in its segment, without a look at their slots. */
static uint32_t take_from_run_locked(struct queue *queue, int64_t now, struct hint *due,
                                     uint32_t limit) {
    struct hint bound = {.deadline = now, .tie = UINT64_MAX};
    bound = hint_before(&queue->lost, &bound) ? queue->lost : bound;
    if (queue->heap.count > 0 && hint_before(&queue->heap.hints[0], &bound)) {
        bound = queue->heap.hints[0];
    }
    const struct hint *hints = segment_front(queue->run.first);
    const uint32_t available = segment_count(queue->run.first);
    uint32_t count = available < limit ? available : limit;
    if (!hint_before(&hints[count - 1], &bound)) {
        const uint32_t most = count;
        for (count = 1; count < most && hint_before(&hints[count], &bound);) {
            count++;
        }
    }
    memcpy(due, hints, count * sizeof *hints);
    list_drop(&queue->run, queue->memory, count);
    return count;
}

void queue_gather_locked(struct queue *queue, int64_t now) {
    seal_locked(queue, now); /* Before draining: see slot_arm. */
    queue->just_gathered = true;
    move_to_heap_locked(queue, &queue->busy);
    queue_drain_locked(queue);
}

uint32_t queue_take_locked(struct queue *queue, int64_t now, struct hint *due, uint32_t limit) {
    /* Later on, recovering would also find what callbacks have armed since the gathering. */
    const bool may_recover = queue->just_gathered;
    queue->just_gathered = false;
    uint32_t count = 0;
    for (const struct hint *head = NULL;
         count < limit && (head = earliest_locked(queue, now, may_recover)) != NULL;) {
        if (queue->hurried && head != &queue->heap.hints[0]) {
            count += take_from_run_locked(queue, now, due + count, limit - count);
            continue;
        }
        const enum verdict verdict = vet_head_locked(queue, head, true);
        if (verdict == HINT_LIVE) {
            due[count++] = *head;
        } else if (verdict != HINT_BUSY) {
            continue;
        } else if (!list_push(&queue->busy, queue->memory, head)) {
            lose_locked(queue, *head);
        }
        remove_head_locked(queue, head);
    }
    return count;
}

int64_t queue_first_locked(struct queue *queue, int64_t until) {
    for (const struct hint *head = NULL; (head = earliest_locked(queue, until, true)) != NULL;) {
        if (vet_head_locked(queue, head, true) == HINT_LIVE) {
            return head->deadline;
        }
    }
    return TIME_NEVER;
}

void queue_prune_locked(struct queue *queue, size_t limit) {
    for (const struct hint *head = NULL; limit-- > 0 && (head = head_locked(queue)) != NULL;) {
        const enum verdict verdict = vet_head_locked(queue, head, false);
        if (verdict != HINT_DEAD && verdict != HINT_REFILED) {
            return;
        }
    }
}

int64_t queue_next_locked(struct queue *queue, int64_t now) {
    const struct hint *head = head_locked(queue);
    int64_t next = time_min(open_at_locked(queue), queue->lost.deadline);
    if (head != NULL) {
        next = time_min(next, head->deadline);
    }
    return queue->busy.count > 0 ? time_min(next, time_add(now, BUSY_RETRY)) : next;
}
