/* Compaction, when it meets entries that are neither plainly live nor dead. */
#include "timer/core/maintenance.h"

#include "tests/unit/parts.h"

static void compact_around_a_locked_slot(tick_queue kind, enum lock_mode mode) {
    enum { TIMERS = 4 * CROWD };
    tick_service *service = MANUAL_SERVICE(.queue = kind);
    const tick_timer *doomed =
        start_many(service, TIMERS, (tick_spec){.callback = never_fires, .when = HOUR}, 1);
    const struct probe *probe = START(service, .when = 2 * HOUR - 1);
    CHECK_OK(tick_reset(service, probe->timer, 2 * HOUR)); /* Its entry is now early. */
    CHECK_EQ(tick_advance(service, 0), 0);

    const struct locked_slot mover = lock_timer(service, probe->timer, mode);
    for (size_t i = 0; i < TIMERS; i++) {
        CHECK(tick_cancel(service, doomed[i]));
    }
    CHECK_EQ(tick_advance(service, 0), 0);
    CHECK(service_stats(service).compactions > 0);
    slot_unlock(&mover);

    CHECK_EQ(tick_advance(service, 2 * HOUR), 1);
    CHECK_FIRED(probe, 2 * HOUR);
    service_close(service);
}

TEST(maintenance, compaction_neither_waits_for_a_locked_slot_nor_drops_its_entry) {
    for (int kind = 0; kind < QUEUES; kind++) {
        test_case("queue %d", kind);
        compact_around_a_locked_slot(kind, LOCK_TO_MOVE);
        compact_around_a_locked_slot(kind, LOCK_TO_KEEP);
    }
}

SERVICE_TEST(maintenance, a_thorough_round_moves_an_early_entry_to_its_deadline,
             .driver = TICK_DRIVER_MANUAL, .queue = TICK_QUEUE_HEAP) {
    const struct probe *moved = START(service, .when = HOUR);
    const struct probe *unmoved = START(service, .when = 2 * HOUR);
    CHECK_OK(tick_reset(service, moved->timer, 3 * HOUR));
    gather(service);
    const struct heap *heap = &queue_of(service)->heap;
    CHECK_EQ(heap_at(heap, 0)->deadline, HOUR);

    queues_lock(&service->core.queues, PASS_BUDGET);
    CHECK(queues_compact_locked(&service->core.queues, true));
    queues_unlock(&service->core.queues);
    CHECK_EQ(heap->count, 2);
    CHECK_EQ(heap_at(heap, 0)->deadline, 2 * HOUR);
    CHECK_EQ(tick_advance(service, 3 * HOUR), 2);
    CHECK_FIRED(unmoved, 2 * HOUR);
    CHECK_FIRED(moved, 3 * HOUR);
}

/* The big bucket must be opened at 8.6 ms. Both polls come less than 2 ms before that. */
ALARM_TEST(maintenance, leaves_a_bucket_closed_until_the_last_pass_before_its_opening) {
    enum { BIG = 1000 };
    start_many(service, SMALL_HEAP, (tick_spec){never_fires, .when = HOUR}, 0);
    start_many(service, BIG, (tick_spec){never_fires, .when = TICK_MS(10)}, 0);
    START(service, .when = TICK_US(7500));
    alarm->now = TICK_MS(7);
    CHECK_EQ(tick_poll(service, 0), 0);
    CHECK_EQ(queue_of(service)->wheel.count, BIG);
    alarm->now = TICK_US(7500);
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK_EQ(queue_of(service)->wheel.count, 0);
}

MANUAL_TEST(maintenance, finishes_at_the_end_of_time) {
    start_many(service, 10 * CROWD, (tick_spec){.callback = do_nothing, .when = 1}, 0);
    CHECK_EQ(tick_advance(service, TICK_NEVER), 10 * CROWD);
    CHECK(!maintenance_is_under_way(&service->core.maintenance));
    CHECK_EQ(tick_jump(service, 1), 0);
}

static int ask_for_the_next_deadline(void *service) {
    tick_next_deadline(service);
    return 0;
}

static int start_a_first_timer(void *service) {
    return tick_after(service, HOUR, never_fires, NULL, NULL);
}

static int start_an_urgent_timer(void *service) {
    return tick_schedule(service, &(tick_spec){never_fires, .flags = TICK_URGENT}, NULL);
}

/* Any number of threads may make these calls, so one of them could always be waiting. */
MANUAL_TEST(maintenance, helpers_stand_back_for_nobody_but_the_driver) {
    int (*const calls[])(void *) = {ask_for_the_next_deadline, start_a_first_timer,
                                    start_an_urgent_timer};
    struct queues *queues = &service->core.queues;
    for (size_t i = 0; i < COUNT(calls); i++) {
        test_case("call %zu", i);
        struct task caller;
        queues_lock(queues, 0);
        task_start(&caller, calls[i], service);
        AWAIT(queues->lock.mutex.state == MUTEX_WANTED);
        const uint32_t ahead_of_assists = queues->lock.waiting;
        queues_unlock(queues);
        CHECK_OK(task_join(&caller));
        CHECK_EQ(ahead_of_assists, 0);
    }
}
