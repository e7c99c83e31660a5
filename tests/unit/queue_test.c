/* The three kinds of queue against a sorted array, with their invariants checked as they go. Each
 * runs as the tick thread drives it, on a clock that the test moves. */
#include "tests/unit/parts.h"
#include "timer/service.h"

enum { TIMERS = 4 * SMALL_HEAP, STEPS = 120 };

struct entry {
    struct hint expected; /* Its tie counts armings; its address is its place in `entries`. */
    tick_timer timer;
    bool pending;
};

static tick_service *service;
static struct entry *entries;
static struct hint *fired;
static size_t fired_count;
static uint64_t armings;
static int64_t *earliest_hint; /* By slot. */

static void note(const struct hint *hint) {
    int64_t *earliest = &earliest_hint[hint_index(hint)];
    *earliest = time_min(*earliest, hint->deadline);
}

/* Checks that the list is well formed and lies within the bounds, and returns its length. */
static size_t check_list(const struct hint_list *list, int64_t least, int64_t most, bool sorted) {
    size_t count = 0;
    const struct hint *previous = NULL;
    for (const struct segment *segment = list->first; segment != NULL; segment = segment->next) {
        CHECK(segment->begin < segment->end && (segment->next != NULL) == (segment != list->last));
        for (uint32_t i = segment->begin; i < segment->end; i++, count++) {
            const struct hint *hint = &segment->hints[i];
            CHECK(hint->deadline >= least && hint->deadline <= most);
            CHECK(!sorted || previous == NULL || hint_compare(previous, hint) <= 0);
            previous = hint;
            note(hint);
        }
    }
    CHECK_EQ(list->count, count);
    return count;
}

static void check_wheel(const struct wheel *wheel) {
    size_t count = 0;
    for (uint32_t number = 0; number < WHEEL_BUCKETS; number++) {
        const struct bucket *bucket = &wheel->buckets[number];
        const bool occupied = wheel->occupied[number / 64] >> number % 64 & 1;
        CHECK_EQ(occupied, bucket->hints.count > 0);
        CHECK(!occupied || (bucket->earliest >= wheel->earliest &&
                            bucket->earliest > wheel_opened_until(wheel)));
        count += check_list(&bucket->hints, bucket->earliest, TIME_NEVER, false);
    }
    CHECK_EQ(wheel->count, count);
    CHECK(wheel->open_at <= wheel->earliest);
}

/* Above all: every pending timer has a hint that is not after it. */
static void check_queue(struct queue *queue, int64_t now) {
    for (size_t i = 0; i < 2 * CHUNK_SLOTS; i++) {
        earliest_hint[i] = TIME_NEVER;
    }
    for (size_t i = 0; i < queue->heap.count; i++) {
        const struct hint *hints = queue->heap.hints;
        CHECK(i == 0 || hint_compare(&hints[(i - 1) / HEAP_ARITY], &hints[i]) <= 0);
        note(&hints[i]);
    }
    check_wheel(&queue->wheel);
    const int64_t opened = wheel_opened_until(&queue->wheel);
    const struct sorter *sorter = &queue->sorter;
    const struct hint_list *sorting[] = {&sorter->input, &sorter->runs, &sorter->left,
                                         &sorter->right, &sorter->merged};
    for (size_t i = 0; i < COUNT(sorting); i++) {
        check_list(sorting[i], queue->opening_from, opened, false);
    }
    check_list(&queue->opening, queue->opening_from, TIME_NEVER, false);
    check_list(&queue->run, TIME_DAWN, opened, true);

    const int64_t next = queue_next_locked(queue, now);
    for (size_t i = 0; i < TIMERS; i++) {
        const struct entry *entry = &entries[i];
        CHECK(!entry->pending ||
              (next <= entry->expected.deadline &&
               earliest_hint[id_index(entry->timer.id)] <= entry->expected.deadline));
    }
}

static void record(void *arg, const tick_event *event) {
    struct entry *entry = arg;
    CHECK_EQ(event->deadline, entry->expected.deadline);
    fired[fired_count++] = entry->expected;
}

static int64_t pick_deadline(uint64_t *seed, int64_t now) {
    const int64_t deadline = now + random_magnitude(seed, CENTURY);
    const int64_t grid = INT64_C(1) << (20 + 6 * random_below(seed, 6));
    switch (random_below(seed, 4)) {
    case 0:
        return (deadline | (grid - 1)) + random_below(seed, 3); /* Around a level's boundary. */
    case 1:
        return (now | UINT32_MAX) + random_below(seed, 1 << 19); /* A crowded bucket. */
    default:
        return deadline;
    }
}

static void change_at_random(struct entry *entry, uint64_t *seed, int64_t now) {
    if (entry->pending && random_one_in(seed, 3)) {
        CHECK(tick_cancel(service, entry->timer));
        entry->pending = false;
        return;
    }
    const int64_t deadline = pick_deadline(seed, now);
    CHECK_OK(entry->pending ? tick_reset_at(service, entry->timer, deadline, 0)
                            : tick_at(service, deadline, record, entry, &entry->timer));
    entry->expected = (struct hint){deadline, ++armings, (uint32_t)(entry - entries)};
    entry->pending = true;
}

static void fire_and_compare(int64_t now, struct hint *due) {
    size_t due_count = 0;
    for (size_t i = 0; i < TIMERS; i++) {
        if (entries[i].pending && entries[i].expected.deadline <= now) {
            entries[i].pending = false;
            due[due_count++] = entries[i].expected;
        }
    }
    qsort(due, due_count, sizeof *due, hint_compare);
    fired_count = 0;
    service->manual_now = now;
    queue_gather_locked(&service->queue, now);
    while (dispatch_take_locked(service, now, SIZE_MAX)) {
        dispatch_hand_out(service, SIZE_MAX);
    }
    CHECK_EQ(fired_count, due_count);
    for (size_t i = 0; i < due_count; i++) {
        CHECK_EQ(fired[i].address, due[i].address);
    }
}

static void run_against_model(tick_queue kind, uint64_t seed) {
    CHECK_OK(
        tick_service_create(&(tick_config){.driver = TICK_DRIVER_MANUAL, .queue = kind}, &service));
    struct queue *queue = &service->queue;
    queue->hurried = true;
    entries = NEW(struct entry, TIMERS);
    fired = NEW(struct hint, TIMERS);
    earliest_hint = NEW(int64_t, 2 * CHUNK_SLOTS);
    struct hint *due = NEW(struct hint, TIMERS);
    size_t most_in_wheel = 0;
    int64_t now = 0;
    for (int step = 0; step < STEPS; step++) {
        test_case("step %d", step);
        for (int64_t changes = step == 0 ? 2 * TIMERS : random_magnitude(&seed, 4 * TIMERS);
             changes > 0; changes--) {
            change_at_random(&entries[random_below(&seed, TIMERS)], &seed, now);
        }
        queue_drain_locked(queue);
        queue_prepare_locked(queue, now);
        queue_prune_locked(queue, random_below(&seed, 100));
        upkeep_step_locked(service, now);
        check_queue(queue, now);
        most_in_wheel = queue->wheel.count > most_in_wheel ? queue->wheel.count : most_in_wheel;
        const int64_t next = time_min(queue->wheel.open_at, now + TICK_S(10));
        now = random_one_in(&seed, 2) && next > now
                  ? next
                  : now + random_magnitude(&seed, CENTURY / STEPS);
        fire_and_compare(now, due);
    }
    fire_and_compare(TIME_NEVER - 1, due);
    CHECK_EQ(most_in_wheel > SMALL_HEAP, kind != TICK_QUEUE_HEAP);
    CHECK_OK(tick_service_destroy(service));
}

TEST(queue, tiered_wheels_give_the_models_sequence) {
    run_against_model(TICK_QUEUE_TIERED, SEED());
}

TEST(queue, a_hashed_wheel_gives_the_models_sequence) {
    run_against_model(TICK_QUEUE_HASHED, SEED());
}

TEST(queue, the_heap_alone_gives_the_models_sequence) {
    run_against_model(TICK_QUEUE_HEAP, SEED());
}

TEST(queue, a_slot_that_stays_locked_holds_up_no_other_timer_and_is_not_lost) {
    CHECK_OK(tick_service_create(&(tick_config){.driver = TICK_DRIVER_MANUAL}, &service));
    service->queue.hurried = true;
    struct entry pair[2] = {{.expected.deadline = 1}, {.expected.deadline = 2}};
    fired = NEW(struct hint, 2);
    for (size_t i = 0; i < 2; i++) {
        CHECK_OK(tick_at(service, pair[i].expected.deadline, record, &pair[i], &pair[i].timer));
    }
    struct hold mover;
    const uint64_t id = pair[0].timer.id;
    CHECK(slot_lock(&mover, table_slot(&service->table, id_index(id)), id, TO_MOVE));
    service->manual_now = 2;
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK(queue_next_locked(&service->queue, 2) < TICK_MS(1));
    slot_unlock(&mover);
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK_EQ(fired[1].deadline, 1);
    CHECK_OK(tick_service_destroy(service));
}

TEST(queue, a_near_timer_does_not_wait_for_a_big_bucket_of_far_ones) {
    CHECK_OK(tick_service_create(&(tick_config){.driver = TICK_DRIVER_MANUAL}, &service));
    struct queue *queue = &service->queue;
    const int64_t now = INT64_C(1) << 32; /* A bucket of 4.3 s starts here. */
    struct entry far = {.expected.deadline = now + TICK_S(1)};
    struct entry near = {.expected.deadline = now + TICK_MS(1)};
    fired = NEW(struct hint, 1);
    for (size_t i = 0; i < TIMERS; i++) {
        CHECK_OK(tick_at(service, far.expected.deadline, record, &far, NULL));
    }
    service->manual_now = now;
    CHECK_EQ(tick_poll(service, 0), 0);
    CHECK_EQ(queue->wheel.cursor, 0);

    CHECK_OK(tick_at(service, near.expected.deadline, record, &near, NULL));
    service->manual_now = near.expected.deadline;
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK_EQ(queue->wheel.cursor, 0);
    CHECK_OK(tick_service_destroy(service));
}
