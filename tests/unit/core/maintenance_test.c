/* How maintenance shares the queues with deadlines, and how a compaction treats entries that are
 * neither plainly live nor dead. */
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

/* Starts far timers and returns them, with a compaction in progress. */
static const tick_timer *begin_compaction(tick_service *service, int count) {
    const tick_timer *timers =
        start_many(service, count, (tick_spec){.callback = never_fires, .when = HOUR}, 1);
    gather(service);
    service->core.maintenance.compacting = true;
    return timers;
}

static uint64_t work_of_maintenance(tick_service *service, tick_ns now) {
    const uint64_t before = service->core.queues.budget.spent;
    maintenance_run(&service->core, (struct instant){.now = now}, PASS_BUDGET);
    return service->core.queues.budget.spent - before;
}

MANUAL_TEST(maintenance, the_driver_compacts_only_until_the_next_deadline_but_always_a_little) {
    const tick_ns deadline = TICK_S(1);
    START(service, .when = deadline);
    begin_compaction(service, 4 * CROWD);
    CHECK_BETWEEN(work_of_maintenance(service, 0), PASS_BUDGET, PASS_BUDGET + SEGMENT_ENTRIES);
    CHECK_BETWEEN(work_of_maintenance(service, deadline - 1000 * ENTRY_WORK_NS), 1000,
                  1000 + SEGMENT_ENTRIES);
    for (int passes = 0; maintenance_is_under_way(&service->core.maintenance); passes++) {
        CHECK_BETWEEN(passes, 0, 4 * CROWD / SEGMENT_ENTRIES);
        CHECK_BETWEEN(work_of_maintenance(service, deadline), 0, 2 * SEGMENT_ENTRIES);
    }
}

static const tick_timer *crowd;

static int cancel_the_crowd(void *service) {
    for (int i = 0; i < 8 * CROWD; i++) {
        CHECK(tick_cancel(service, crowd[i]));
    }
    return 0;
}

/* The test takes the driver's part. Each time that the canceller is parked at the lock, the driver
 * lets it in and at once asks for the lock again. */
MANUAL_TEST(maintenance, the_driver_waits_for_one_segment_of_an_assist) {
    struct queues *queues = &service->core.queues;
    crowd = begin_compaction(service, 8 * CROWD);
    struct task canceller;
    uint64_t work = 0;
    queues_lock(queues, 0);
    task_start(&canceller, cancel_the_crowd, service);
    while (work < PASS_BUDGET) {
        AWAIT(queues->lock.mutex.state == MUTEX_WANTED);
        const uint64_t before = queues->budget.spent;
        queues->lock.waiting = 1;
        queues->count = SIZE_MAX; /* The canceller corrects this as it unlocks. */
        mutex_unlock(&queues->lock.mutex);
        AWAIT(queues->count != SIZE_MAX && queues->lock.mutex.state == MUTEX_FREE);
        mutex_lock(&queues->lock.mutex);
        queues->lock.waiting = 0;
        CHECK_BETWEEN(queues->budget.spent - before, 0, 2 * SEGMENT_ENTRIES);
        work += queues->budget.spent - before;
    }
    queues_unlock(queues);
    CHECK_OK(task_join(&canceller));
}

/* A second gathering could find new entries and no budget, and so leave nothing to hand out. */
MANUAL_TEST(maintenance, a_gathering_that_ends_past_its_budget_does_not_begin_another) {
    struct queues *queues = &service->core.queues;
    start_many(service, 100, (tick_spec){.callback = never_fires, .when = HOUR}, 1);
    queues_lock(queues, 0);
    CHECK(!queues_gather_locked(queues, ALL_QUEUES, (struct instant){.now = 1}));
    queues_grant_locked(queues, 10);
    CHECK(queues_gather_locked(queues, ALL_QUEUES, (struct instant){.now = 2}));
    CHECK(queues_unlock(queues) < 0);
    CHECK_EQ(queue_of(service)->now, 1);
}

/* Each poll frees more slots than its share of the trim may close, and has a deadline just after
 * it. */
TEST(maintenance, a_trim_ends_under_a_steady_load) {
    enum { SPIKE = 50000, POLLS_MOST = TRIM_DELAY_MS / 5 + 4 * SPIKE / SEGMENT_ENTRIES };
    static const int loads[] = {300, 900, 5000};
    for (size_t i = 0; i < COUNT(loads); i++) {
        test_case("%d timers a poll", loads[i]);
        struct host_alarm alarm = {0};
        tick_service *service = ALARM_SERVICE(&alarm);
        const struct core *core = &service->core;
        start_many(service, SPIKE, (tick_spec){do_nothing, .when = 0}, 0);
        CHECK_EQ(tick_poll(service, 0), SPIKE);
        CHECK(core->maintenance.trim_at != TIME_NEVER);
        for (int polls = 0; core->maintenance.trim_at != TIME_NEVER || core->maintenance.trimming;
             polls++) {
            CHECK_BETWEEN(polls, 0, POLLS_MOST);
            for (int k = 0; k < loads[i]; k++) {
                CHECK_OK(tick_after(service, TICK_MS(5), do_nothing, NULL, NULL));
            }
            CHECK_OK(tick_after(service, TICK_MS(5) + TICK_US(50), do_nothing, NULL, NULL));
            alarm.now += TICK_MS(5);
            CHECK(tick_poll(service, 0) >= loads[i]);
        }
        CHECK_BETWEEN(core->table.open, 0, SPIKE / 4);
        CHECK_BETWEEN(core->pages.total, 0, SPIKE / SEGMENT_ENTRIES / 2);
        service_close(service);
    }
}

/* The storm's slots alone take less than is tolerated, but not together with its entries' pages.
 * The test stands in for a pool with a backlog, so that every slot is stacked. */
MANUAL_TEST(maintenance, a_storm_whose_slots_are_still_stacked_calls_for_a_trim) {
    enum { STORM = TOLERATED_BYTES / sizeof(struct slot) * 9 / 10 };
    struct core *core = &service->core;
    start_many(service, STORM, (tick_spec){do_nothing, .when = 1}, 0);
    pool_count_backlog(&core->executor.pool, STACKED_INDICES);
    CHECK_EQ(tick_advance(service, 1), STORM);
    pool_count_backlog(&core->executor.pool, -STACKED_INDICES);
    CHECK_BETWEEN(table_returned(&core->table), STORM - LOCAL_SLOTS, STORM);
    CHECK_EQ(tick_advance(service, TICK_S(1)), 0);
    CHECK_EQ(table_returned(&core->table), 0);
    CHECK_BETWEEN(core->table.open * sizeof(struct slot) + core->pages.total * PAGE_BYTES, 0,
                  TOLERATED_BYTES / 2);
}

ALARM_TEST(maintenance, a_few_cancels_among_scattered_timers_call_for_no_trim) {
    enum { SPIKE = 400 * BLOCK_SLOTS, FEW = 600 };
    const tick_timer *spike =
        start_many(service, SPIKE, (tick_spec){never_fires, .when = CENTURY}, 0);
    for (int i = 0; i < SPIKE; i++) {
        CHECK(i % BLOCK_SLOTS == 0 || tick_cancel(service, spike[i]));
    }
    while (alarm->setting < HOUR) {
        alarm->now = time_max(alarm->now, alarm->setting);
        CHECK_EQ(tick_poll(service, 0), 0);
    }
    const tick_timer *few = start_many(service, FEW, (tick_spec){never_fires, .when = CENTURY}, 0);
    for (int i = 0; i < FEW; i++) {
        CHECK(tick_cancel(service, few[i]));
    }
    CHECK_EQ(tick_poll(service, 0), 0);
    CHECK(alarm->setting > HOUR);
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
