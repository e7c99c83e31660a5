/* The queue, when memory runs out in the middle of a step. */
#include "tests/unit/parts.h"

static void expect_deadline(void *next, const tick_event *event) {
    CHECK_EQ(event->deadline, (*(tick_ns *)next)++);
}

TEST(scarcity, a_bucket_fires_in_order_wherever_its_opening_runs_out_of_memory) {
    enum { SEGMENTS = 4, TIMERS = SMALL_HEAP + SEGMENTS * SEGMENT_ENTRIES };
    for (int granted = 0; granted < 3 * SEGMENTS; granted++) {
        test_case("%d pages granted", granted);
        struct ledger ledger = {0};
        tick_service *service = MANUAL_SERVICE(.allocator = ledger_hooks(&ledger));
        tick_ns next = HOUR;
        for (int i = TIMERS - 1; i >= 0; i--) {
            CHECK_OK(tick_at(service, HOUR + i, expect_deadline, &next, NULL));
        }
        CHECK_EQ(tick_advance(service, 0), 0);
        void *spare[3 * SEGMENTS];
        struct pages *pages = &service->core.pages;
        for (int i = 0; i < granted; i++) {
            spare[i] = page_take(pages, NEED_LAST_RESORT);
        }
        pages_exhaust(pages, &ledger);
        for (int i = 0; i < granted; i++) {
            page_give(pages, spare[i]);
        }
        CHECK_EQ(tick_jump(service, 2 * HOUR), TIMERS);
        CHECK(granted > SEGMENTS || ledger.refusals > 0);
        service_close(service);
    }
}

static void *(*real_allocate)(void *context, size_t size, size_t alignment);
static struct locked_slot mover;

/* Recovery waits for the lock, so the mover goes on once its entry has been refused a place. */
static void *refuse_and_unlock(void *context, size_t size, size_t alignment) {
    if (mover.slot == NULL) {
        return real_allocate(context, size, alignment);
    }
    slot_unlock(&mover);
    mover.slot = NULL;
    return NULL;
}

TEST(scarcity, a_due_entry_that_cannot_be_set_aside_is_found_again) {
    struct ledger ledger = {0};
    tick_allocator hooks = ledger_hooks(&ledger);
    real_allocate = hooks.allocate;
    hooks.allocate = refuse_and_unlock;
    tick_service *service = MANUAL_SERVICE(.allocator = hooks);
    queue_of(service)->has_tick_thread = true;
    tick_ns next = 1;
    const tick_timer *timers =
        start_many(service, 3, (tick_spec){expect_deadline, &next, .when = 1}, 1);
    pages_exhaust(&service->core.pages, &ledger);
    mover = lock_timer(service, timers[1], LOCK_TO_MOVE);
    CHECK_EQ(tick_jump(service, 3), 3);
    CHECK(mover.slot == NULL);
    service_close(service);
}

/* Both are armed in the middle of a gathering, and another thread's lost entry lies between them.
 */
MANUAL_TEST(scarcity, a_timer_that_recovery_finds_does_not_overtake_one_that_is_in_an_inbox) {
    CHECK_EQ(tick_advance(service, 10), 0);
    service->core.queues.gathering = 1U << QUEUE_ORDINARY;
    tick_ns next = 1;
    CHECK_OK(tick_at(service, 1, expect_deadline, &next, NULL));
    CHECK_OK(tick_at(service, 2, expect_deadline, &next, NULL));
    queue_of(service)->lost = (struct entry){.deadline = 2};
    while (next <= 2) {
        CHECK(tick_poll(service, 1) >= 0);
    }
}
