/* Compaction, when it meets hints that are neither plainly live nor dead. */
#include "tests/unit/parts.h"
#include "timer/service.h"

static void compact_around_a_locked_slot(tick_queue kind, enum intent intent) {
    enum { TIMERS = 4 * CROWD };
    tick_service *service = MANUAL_SERVICE(.queue = kind);
    const tick_timer *doomed =
        start_many(service, TIMERS, (tick_spec){.callback = never_fires, .when = HOUR}, 1);
    const struct probe *probe = START(service, .when = 2 * HOUR - 1);
    CHECK_OK(tick_reset(service, probe->timer, 2 * HOUR)); /* Its hint is now early. */
    CHECK_EQ(tick_advance(service, 0), 0);

    const uint64_t id = probe->timer.id;
    struct hold mover;
    CHECK(slot_lock(&mover, table_slot(&service->table, id_index(id)), id, intent));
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

TEST(upkeep, compaction_neither_waits_for_a_locked_slot_nor_drops_its_hint) {
    for (int kind = 0; kind < QUEUES; kind++) {
        test_case("queue %d", kind);
        compact_around_a_locked_slot(kind, TO_MOVE);
        compact_around_a_locked_slot(kind, TO_KEEP);
    }
}

SERVICE_TEST(upkeep, a_thorough_round_moves_an_early_hint_to_its_deadline,
             .driver = TICK_DRIVER_MANUAL, .queue = TICK_QUEUE_HEAP) {
    const struct probe *moved = START(service, .when = HOUR);
    const struct probe *unmoved = START(service, .when = 2 * HOUR);
    CHECK_OK(tick_reset(service, moved->timer, 3 * HOUR));
    queue_drain_locked(&service->queue);
    const struct heap *heap = &service->queue.heap;
    CHECK_EQ(heap->hints[0].deadline, HOUR);

    service->upkeep.phase = UPKEEP_HEAP;
    service->upkeep.position = heap->count;
    service->upkeep.thorough = true;
    upkeep_step_locked(service, 0);
    CHECK_EQ(heap->count, 2);
    CHECK_EQ(heap->hints[0].deadline, 2 * HOUR);
    CHECK_EQ(tick_advance(service, 3 * HOUR), 2);
    CHECK_FIRED(unmoved, 2 * HOUR);
    CHECK_FIRED(moved, 3 * HOUR);
}

MANUAL_TEST(upkeep, finishes_at_the_end_of_time) {
    start_many(service, 10 * CROWD, (tick_spec){.callback = do_nothing, .when = 1}, 0);
    CHECK_EQ(tick_advance(service, TICK_NEVER), 10 * CROWD);
    CHECK_EQ(service->upkeep.phase, UPKEEP_IDLE);
    CHECK_EQ(tick_jump(service, 1), 0);
}
