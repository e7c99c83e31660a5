/* The three kinds of queue against a sorted array, with their invariants checked as they go. Each
 * runs as the tick thread drives it, on a clock that the test moves. */
#include "tests/unit/parts.h"
#include "timer/core/maintenance.h"

enum { TIMERS = 4 * SMALL_HEAP, STEPS = 120 };

struct model {
    struct entry expected; /* Its sequence counts armings; its address is its place in `models`. */
    tick_timer timer;
    bool pending;
};

static tick_service *service;
static struct model *models;
static struct entry *fired;
static size_t fired_count;
static uint64_t armings;
static int64_t *earliest_entry; /* By slot. */

static void note(const struct entry *entry) {
    int64_t *earliest = &earliest_entry[entry_index(entry)];
    *earliest = time_min(*earliest, entry->deadline);
}

/* Checks that the list is well formed and lies within the bounds, and returns its length. */
static size_t check_list(const struct list *list, int64_t least, int64_t most, bool sorted) {
    size_t count = 0;
    const struct entry *previous = NULL;
    for (const struct segment *segment = list->first; segment != NULL; segment = segment->next) {
        CHECK(segment->begin < segment->end && (segment->next != NULL) == (segment != list->last));
        for (uint32_t i = segment->begin; i < segment->end; i++, count++) {
            const struct entry *entry = &segment->entries[i];
            CHECK(entry->deadline >= least && entry->deadline <= most);
            CHECK(!sorted || previous == NULL || entry_compare(previous, entry) <= 0);
            previous = entry;
            note(entry);
        }
    }
    CHECK_EQ(list->count, count);
    return count;
}

static void check_wheel(const struct wheel *wheel) {
    size_t count = 0;
    for (uint32_t number = 0; number < WHEEL_BUCKETS; number++) {
        const struct bucket *bucket = &wheel->buckets[number];
        const bool occupied = wheel->occupied[number / WORD_BITS] >> number % WORD_BITS & 1;
        CHECK_EQ(occupied, bucket->entries.count > 0);
        CHECK(!occupied || (bucket->earliest >= wheel->earliest &&
                            bucket->earliest > wheel_opened_until(wheel)));
        count += check_list(&bucket->entries, bucket->earliest, TIME_NEVER, false);
    }
    CHECK_EQ(wheel->count, count);
    CHECK(wheel->open_at <= wheel->earliest);
}

/* Above all: every pending timer has an entry that is not after it. */
static void check_queue(struct queue *queue) {
    for (size_t i = 0; i < 2 * CHUNK_SLOTS; i++) {
        earliest_entry[i] = TIME_NEVER;
    }
    for (size_t i = 0; i < queue->heap.count; i++) {
        const struct heap *heap = &queue->heap;
        CHECK(i == 0 || entry_compare(heap_at(heap, (i - 1) / HEAP_ARITY), heap_at(heap, i)) <= 0);
        note(heap_at(heap, i));
    }
    check_wheel(&queue->wheel);
    const int64_t opened = wheel_opened_until(&queue->wheel);
    const struct sorter *sorter = &queue->sorter;
    const struct list *sorting[] = {&sorter->input, &sorter->runs, &sorter->sides[0],
                                    &sorter->sides[1], &sorter->merged};
    for (size_t i = 0; i < COUNT(sorting); i++) {
        check_list(sorting[i], queue->opening_from, opened, false);
    }
    check_list(&queue->cascade, queue->opening_from, TIME_NEVER, false);
    check_list(&queue->sorted[0], TIME_MIN, opened, true);
    check_list(&queue->sorted[1], TIME_MIN, opened, true);

    const int64_t next = queue_next_locked(queue);
    for (size_t i = 0; i < TIMERS; i++) {
        const struct model *model = &models[i];
        CHECK(!model->pending ||
              (next <= model->expected.deadline &&
               earliest_entry[id_index(model->timer.id)] <= model->expected.deadline));
    }
}

static void record(void *arg, const tick_event *event) {
    struct model *model = arg;
    CHECK_EQ(event->deadline, model->expected.deadline);
    fired[fired_count++] = model->expected;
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

static void change_at_random(struct model *model, uint64_t *seed, int64_t now) {
    if (model->pending && random_one_in(seed, 3)) {
        CHECK(tick_cancel(service, model->timer));
        model->pending = false;
        return;
    }
    const int64_t deadline = pick_deadline(seed, now);
    CHECK_OK(model->pending ? tick_reset_at(service, model->timer, deadline, 0)
                            : tick_at(service, deadline, record, model, &model->timer));
    model->expected = (struct entry){deadline, ++armings, (uint32_t)(model - models)};
    model->pending = true;
}

static void fire_and_compare(int64_t now, struct entry *due) {
    size_t due_count = 0;
    for (size_t i = 0; i < TIMERS; i++) {
        if (models[i].pending && models[i].expected.deadline <= now) {
            models[i].pending = false;
            due[due_count++] = models[i].expected;
        }
    }
    qsort(due, due_count, sizeof *due, entry_compare);
    fired_count = 0;
    service->driver.manual.now = now;
    dispatch_run(&service->core,
                 &(struct pass){{.now = now}, .limit = SIZE_MAX, .budget = WORK_UNLIMITED});
    CHECK_EQ(fired_count, due_count);
    for (size_t i = 0; i < due_count; i++) {
        CHECK_EQ(fired[i].address, due[i].address);
    }
}

static void run_against_model(tick_queue kind, uint64_t seed) {
    CHECK_OK(
        tick_service_create(&(tick_config){.driver = TICK_DRIVER_MANUAL, .queue = kind}, &service));
    struct queue *queue = queue_of(service);
    queue->has_tick_thread = true;
    models = NEW(struct model, TIMERS);
    fired = NEW(struct entry, TIMERS);
    earliest_entry = NEW(int64_t, 2 * CHUNK_SLOTS);
    struct entry *due = NEW(struct entry, TIMERS);
    size_t most_in_wheel = 0;
    int64_t now = 0;
    for (int step = 0; step < STEPS; step++) {
        test_case("step %d", step);
        for (int64_t changes = step == 0 ? 2 * TIMERS : random_magnitude(&seed, 4 * TIMERS);
             changes > 0; changes--) {
            change_at_random(&models[random_below(&seed, TIMERS)], &seed, now);
        }
        gather(service);
        maintenance_run(&service->core, (struct instant){.now = now}, PASS_BUDGET);
        queues_lock(&service->core.queues, random_below(&seed, 100));
        queue_prune_locked(queue);
        queues_unlock(&service->core.queues);
        check_queue(queue);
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
    queue_of(service)->has_tick_thread = true;
    struct model pair[2] = {{.expected.deadline = 1}, {.expected.deadline = 2}};
    fired = NEW(struct entry, 2);
    for (size_t i = 0; i < 2; i++) {
        CHECK_OK(tick_at(service, pair[i].expected.deadline, record, &pair[i], &pair[i].timer));
    }
    const struct locked_slot mover = lock_timer(service, pair[0].timer, LOCK_TO_MOVE);
    service->driver.manual.now = 2;
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK(queue_next_locked(queue_of(service)) < TICK_MS(1));
    slot_unlock(&mover);
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK_EQ(fired[1].deadline, 1);
    CHECK_OK(tick_service_destroy(service));
}

/* `asleep` is how long the clock runs on, with no pass, before the near ones are armed. */
static void fire_near_beside_far(tick_queue kind, int64_t far_delay, int64_t asleep) {
    enum { FAR = 100000, NEAR = 4 * SMALL_HEAP };
    service = MANUAL_SERVICE(.queue = kind);
    const struct budget *budget = &service->core.queues.budget;
    service->driver.manual.now = INT64_C(1) << 40;
    start_many(service, FAR, (tick_spec){.callback = never_fires, .when = asleep + far_delay}, 1);
    service->driver.manual.now += asleep;
    start_many(service, NEAR, (tick_spec){.callback = do_nothing, .when = TICK_MS(20)}, 0);
    const uint64_t before = budget->spent;
    service->driver.manual.now += TICK_MS(20);
    CHECK_EQ(tick_poll(service, 0), NEAR);
    CHECK_BETWEEN(budget->spent - before, NEAR, 5 * NEAR);
    service_close(service);
}

TEST(queue, near_timers_touch_no_entry_of_far_ones) {
    const int64_t round = INT64_C(1) << 32; /* Of the hashed wheel, so these share a digit. */
    const int64_t delays[] = {TICK_S(1), TICK_S(30), 8 * round + TICK_MS(20), HOUR};
    for (size_t i = 0; i < 2 * QUEUES * COUNT(delays); i++) {
        test_case("case %zu", i);
        fire_near_beside_far(i % QUEUES, delays[i / QUEUES / 2], i / QUEUES % 2 ? HOUR : 0);
    }
}
