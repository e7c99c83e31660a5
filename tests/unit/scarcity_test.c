/* The queue, when memory runs out in the middle of a step. */
#include "tests/unit/parts.h"
#include "timer/service.h"

static void expect_deadline(void *next, const tick_event *event) {
    CHECK_EQ(event->deadline, (*(tick_ns *)next)++);
}

TEST(scarcity, a_bucket_fires_in_order_wherever_its_opening_runs_out_of_memory) {
    enum { SEGMENTS = 4, TIMERS = SMALL_HEAP + SEGMENTS * SEGMENT_HINTS };
    for (int granted = 0; granted < 3 * SEGMENTS; granted++) {
        test_case("%d allocations granted", granted);
        struct ledger ledger = {0};
        tick_service *service = MANUAL_SERVICE(.allocator = ledger_hooks(&ledger));
        tick_ns next = HOUR;
        for (int i = TIMERS - 1; i >= 0; i--) {
            CHECK_OK(tick_at(service, HOUR + i, expect_deadline, &next, NULL));
        }
        CHECK_EQ(tick_advance(service, 0), 0);
        ledger_exhaust(&ledger, true);
        ledger.refuse_from = ledger.calls + granted + 1;
        CHECK_EQ(tick_jump(service, 2 * HOUR), TIMERS);
        CHECK(granted > SEGMENTS || ledger.refusals > 0);
        service_close(service);
    }
}

static void *(*real_allocate)(void *context, size_t size, size_t alignment);
static struct hold mover;

/* Recovery waits for the lock, so the mover goes on once its hint has been refused a place. */
static void *refuse_and_unlock(void *context, size_t size, size_t alignment) {
    if (mover.slot == NULL) {
        return real_allocate(context, size, alignment);
    }
    slot_unlock(&mover);
    mover.slot = NULL;
    return NULL;
}

TEST(scarcity, a_due_hint_that_cannot_be_set_aside_is_found_again) {
    struct ledger ledger = {0};
    tick_allocator hooks = ledger_hooks(&ledger);
    real_allocate = hooks.allocate;
    hooks.allocate = refuse_and_unlock;
    tick_service *service = MANUAL_SERVICE(.allocator = hooks);
    service->queue.hurried = true;
    tick_ns next = 1;
    const tick_timer *timers =
        start_many(service, 3, (tick_spec){expect_deadline, &next, .when = 1}, 1);
    const uint64_t id = timers[1].id;
    CHECK(slot_lock(&mover, table_slot(&service->table, id_index(id)), id, TO_MOVE));
    CHECK_EQ(tick_jump(service, 3), 3);
    CHECK(mover.slot == NULL);
    service_close(service);
}
