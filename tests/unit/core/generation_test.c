/* Numbers that run out: generations, sequences and callback numbers. Each starts near its end. */
#include "tests/unit/parts.h"

static tick_service *manual_service(void) {
    tick_service *service = NULL;
    CHECK_OK(tick_service_create(&(tick_config){.driver = TICK_DRIVER_MANUAL}, &service));
    return service;
}

static void count(void *arg, const tick_event *event) {
    (void)event;
    ++*(int *)arg;
}

static int by_id(const void *a, const void *b) {
    const uint64_t left = ((const tick_timer *)a)->id;
    const uint64_t right = ((const tick_timer *)b)->id;
    return (left > right) - (left < right);
}

static void check_distinct(tick_timer *timers, size_t total) {
    qsort(timers, total, sizeof *timers, by_id);
    for (size_t i = 1; i < total; i++) {
        CHECK(timers[i - 1].id != 0 && timers[i - 1].id != timers[i].id);
    }
}

TEST(generation, a_spent_slot_is_retired_so_no_id_comes_back) {
    enum { TIMERS = 3000 };
    tick_service *service = manual_service();
    service->core.table.first_id = GENERATION_MASK - 2 * ONE_GENERATION;
    tick_timer *timers = NEW(tick_timer, TIMERS);
    int fired = 0;
    for (size_t i = 0; i < TIMERS; i++) {
        CHECK_OK(tick_after(service, 1, count, &fired, &timers[i]));
        CHECK(timers[i].id >= service->core.table.first_id);
        CHECK(!tick_cancel(service, (tick_timer){id_index(timers[i].id)}));
        for (size_t stale = i > 8 ? i - 8 : 0; stale < i; stale++) {
            CHECK(!tick_cancel(service, timers[stale]));
        }
        CHECK(i % 2 == 0 ? tick_cancel(service, timers[i]) : tick_advance(service, 1) == 1);
    }
    CHECK_EQ(fired, TIMERS / 2);
    check_distinct(timers, TIMERS);
    CHECK_OK(tick_service_destroy(service));
}

TEST(generation, slots_whose_pages_were_given_back_go_on_from_where_they_were) {
    enum { TIMERS = 100000, ROUNDS = 3 };
    tick_service *service = manual_service();
    tick_timer *timers = NEW(tick_timer, TIMERS * ROUNDS);
    int fired = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < TIMERS; i++) {
            CHECK_OK(tick_after(service, 1, count, &fired, &timers[round * TIMERS + i]));
        }
        CHECK_EQ(tick_advance(service, 1), TIMERS);
        CHECK(table_closable(&service->core.table) > TIMERS / 2);
        tick_advance(service, TICK_S(2));
        CHECK(table_closable(&service->core.table) < TIMERS / 10);
    }
    check_distinct(timers, TIMERS * ROUNDS);
    CHECK_OK(tick_service_destroy(service));
}

TEST(generation, timers_fire_across_the_point_where_sequences_start_over) {
    enum { TIMERS = 3 * SEQUENCE_BLOCK };
    tick_service *service = manual_service();
    service->core.locals.sequence_blocks = SEQUENCE_MASK / SEQUENCE_BLOCK;
    int fired = 0;
    for (int i = 0; i < TIMERS; i++) {
        tick_timer timer;
        CHECK_OK(tick_after(service, 1 + i % 3, count, &fired, &timer));
        CHECK_OK(i % 2 == 0 ? 0 : tick_reset(service, timer, 3));
    }
    CHECK_EQ(tick_advance(service, 3), TIMERS);
    CHECK_EQ(fired, TIMERS);
    CHECK_OK(tick_service_destroy(service));
}

static void never_called(void *arg, const tick_event *event) {
    (void)arg;
    CHECK(event == NULL);
}

TEST(generation, a_callback_that_finds_no_number_left_still_runs) {
    for (uint32_t taken = 1; taken <= CALLBACK_NUMBERS; taken *= 2) {
        tick_service *service = manual_service();
        const uint32_t first = callback_number(&service->core.callbacks, count, NULL);
        for (uint32_t i = 0; i < taken; i++) {
            service->core.callbacks.by_number[(first + i) % CALLBACK_NUMBERS] = never_called;
        }
        int fired = 0;
        tick_timer timer;
        CHECK_OK(tick_at(service, 1, count, &fired, NULL));
        CHECK_OK(tick_schedule(service, &(tick_spec){count, &fired, .when = 1}, NULL));
        CHECK_OK(tick_after(service, 1, count, &fired, &timer));
        CHECK_OK(tick_set_period(service, timer, 1));
        CHECK_EQ(tick_advance(service, 2), 4);
        CHECK_EQ(fired, 4);
        CHECK_OK(tick_service_destroy(service));
    }
}
