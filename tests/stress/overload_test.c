/* More than the service can take: a producer that outruns the pool, and a flood of threads. */
#include "tests/support/support.h"

RIG_TEST(overload, a_producer_that_outruns_the_pool_loses_nothing, TICK_THREADS,
         ONLY(VENUE_ONE_WORKER)) {
    enum {
        TIMERS = SCALED(1000000)
    };
    atomic_int *fired = NEW(atomic_int, 1);
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    start_many(service, TIMERS, (tick_spec){.callback = count_firing, .arg = fired}, 0);
    const struct probe *direct = START(service, .flags = TICK_DIRECT);
    AWAIT(direct->released);
    CHECK_EQ(tick_pending_count(service), TIMERS);
    latch_open(&blocker->gate);
    AWAIT(*fired == TIMERS);
}

/* A call that waited for room would wait for ever, since the only worker is blocked. */
TEST(overload, with_max_timers_is_refused_at_once_and_stays_under_a_memory_cap) {
    enum {
        CAP = 10000,
        ATTEMPTS = SCALED(1000000)
    };
    struct ledger ledger = {.cap = 4 * MB};
    atomic_int fired = 0;
    tick_service *service =
        SERVICE(.workers = 1, .max_timers = CAP + 1, .allocator = ledger_hooks(&ledger));
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    for (int i = 0; i < ATTEMPTS; i++) {
        CHECK_EQ(tick_after(service, 0, count_firing, &fired, NULL), i < CAP ? 0 : -EAGAIN);
    }
    CHECK_EQ(service_stats(service).refused, ATTEMPTS - CAP);
    latch_open(&blocker->gate);
    AWAIT(fired == CAP);
    CHECK_EQ(ledger.refusals, 0);
    service_close(service);
}

/* Each timer is handed to the pool and then cancelled, which frees its place for the next. */
static void cancel_behind_a_blocked_callback(int workers, uint64_t lane) {
    enum {
        BATCH = 1000,
        BATCHES = SCALED(400)
    };
    struct ledger ledger = {0};
    tick_timer *timers = NEW(tick_timer, BATCH);
    tick_service *service =
        ALARM_SERVICE(NEW(struct host_alarm, 1), .workers = workers, .max_timers = BATCH + 1,
                      .allocator = ledger_hooks(&ledger));
    struct probe *blocker = START(service, .arg = HELD, .lane = lane);
    CHECK_EQ(tick_poll(service, 0), 1);
    AWAIT(blocker->started);
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int i = 0; i < BATCH; i++) {
            CHECK_OK(tick_schedule(service, &(tick_spec){never_fires, .lane = lane}, &timers[i]));
        }
        CHECK(tick_poll(service, 0) >= 0);
        for (int i = 0; i < BATCH; i++) {
            CHECK(tick_cancel(service, timers[i]));
        }
    }
    CHECK_BETWEEN(ledger.bytes, 0, 4 * MB);
    latch_open(&blocker->gate);
    AWAIT(service_stats(service).backlog == 0);
    service_close(service);
}

TEST(overload, cancelled_timers_behind_a_blocked_worker_stay_under_a_memory_cap) {
    cancel_behind_a_blocked_callback(1, 0);
}

TEST(overload, cancelled_timers_in_a_blocked_lane_stay_under_a_memory_cap) {
    cancel_behind_a_blocked_callback(2, 7);
}

struct visitors {
    tick_service *service;
    atomic_int fired;
};

static int arm_two_and_cancel_one(void *arg) {
    struct visitors *visitors = arg;
    tick_timer timer;
    CHECK_OK(tick_after(visitors->service, TICK_US(50), count_firing, &visitors->fired, NULL));
    CHECK_OK(tick_after(visitors->service, HOUR, never_fires, NULL, &timer));
    return tick_cancel(visitors->service, timer);
}

TEST(overload, ten_thousand_short_lived_threads_lose_no_timer_and_leave_no_memory) {
    enum {
        THREADS = SCALED(10000),
        AT_ONCE = 10
    };
    struct ledger ledger = {.cap = 8 * MB};
    struct visitors visitors = {.service = SERVICE(.allocator = ledger_hooks(&ledger))};
    for (int i = 0; i < THREADS / AT_ONCE; i++) {
        CHECK_EQ(run_on_threads(AT_ONCE, arm_two_and_cancel_one, &visitors), AT_ONCE);
    }
    AWAIT(visitors.fired == THREADS);
    CHECK_EQ(service_stats(visitors.service).scheduled, 2 * THREADS);
    CHECK_EQ(ledger.refusals, 0);
    service_close(visitors.service);
}
