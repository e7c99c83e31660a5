/* More than the service can take: a producer that outruns the pool, and a flood of threads. */
#include "tests/support/support.h"

RIG_TEST(overload, a_producer_that_outruns_the_pool_loses_nothing, TICK_THREADS,
         ONLY(VENUE_ONE_WORKER)) {
    enum { TIMERS = SCALED(1000000) };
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
    enum { CAP = 10000, ATTEMPTS = SCALED(1000000) };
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

enum { BATCH = 1000 };

/* Hands a batch to the pool, and then cancels it. Of the two lanes, only the first is blocked. */
static void hand_out_and_cancel(tick_service *service, int lanes) {
    tick_timer timers[BATCH];
    for (int i = 0; i < BATCH; i++) {
        const tick_spec spec = {.callback = do_nothing, .lane = lanes > 0 ? 1 + i % lanes : 0};
        CHECK_OK(tick_schedule(service, &spec, &timers[i]));
    }
    CHECK(tick_poll(service, 0) >= 0);
    for (int i = 0; i < BATCH; i++) {
        tick_cancel(service, timers[i]);
    }
}

TEST(overload, cancelled_timers_behind_a_blocked_worker_or_lane_stay_under_a_memory_cap) {
    const struct { int workers, lanes; } cases[] = {{1, 0}, {1, 2}, {2, 1}, {2, 2}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("%d workers, %d lanes", cases[i].workers, cases[i].lanes);
        struct ledger ledger = {0};
        tick_service *service =
            ALARM_SERVICE(NEW(struct host_alarm, 1), .workers = cases[i].workers,
                          .allocator = ledger_hooks(&ledger));
        struct probe *blocker = START(service, .lane = 1, .arg = HELD);
        CHECK_EQ(tick_poll(service, 0), 1);
        AWAIT(blocker->started);
        for (int batch = 0; batch < SCALED(400); batch++) {
            hand_out_and_cancel(service, cases[i].lanes);
        }
        CHECK_BETWEEN(ledger.bytes, 0, 4 * MB);
        latch_open(&blocker->gate);
        service_close(service);
    }
}

struct survivors {
    tick_ns last; /* Plain: they run one at a time. */
    atomic_int fired;
};

static void survive_in_order(void *arg, const tick_event *event) {
    struct survivors *survivors = arg;
    CHECK_EQ(event->deadline, ++survivors->last);
    atomic_fetch_add_explicit(&survivors->fired, 1, memory_order_relaxed);
}

/* The worker comes back at any moment, perhaps while the cancelled ones are being cleared out. */
TEST(overload, timers_among_cancelled_ones_in_a_backlog_all_fire_in_order) {
    uint64_t random = SEED();
    for (int workers = 1; workers <= 3; workers++) {
        test_case("%d workers", workers);
        const int lanes = workers - 1;
        struct survivors survivors = {0};
        int armed = 0;
        tick_service *service =
            ALARM_SERVICE(&(struct host_alarm){.now = HOUR}, .workers = workers);
        REPEAT_FOR(TICK_MS(300)) {
            struct probe *blocker = START(service, .lane = 1, .arg = HELD);
            CHECK_EQ(tick_poll(service, 0), 1);
            for (int64_t left = random_below(&random, 20); left >= -1; left--) {
                const tick_spec spec = {.callback = survive_in_order,
                                        .arg = &survivors,
                                        .when = ++armed,
                                        .lane = lanes > 0,
                                        .flags = TICK_ABSOLUTE};
                CHECK_OK(tick_schedule(service, &spec, NULL));
                blocker->gate.open = left <= 0;
                hand_out_and_cancel(service, lanes);
            }
            /* A poll may leave some for later, while the backlog is long. */
            AWAIT(tick_poll(service, 0) == 0 && survivors.fired == armed);
        }
        service_close(service);
    }
}

struct short_lived {
    tick_service *service;
    atomic_int fired;
};

static int arm_two_and_cancel_one(void *arg) {
    struct short_lived *short_lived = arg;
    tick_timer timer;
    CHECK_OK(
        tick_after(short_lived->service, TICK_US(50), count_firing, &short_lived->fired, NULL));
    CHECK_OK(tick_after(short_lived->service, HOUR, never_fires, NULL, &timer));
    return tick_cancel(short_lived->service, timer);
}

TEST(overload, ten_thousand_short_lived_threads_lose_no_timer_and_leave_no_memory) {
    enum { THREADS = SCALED(10000), AT_ONCE = 10 };
    struct ledger ledger = {.cap = 8 * MB};
    struct short_lived short_lived = {.service = SERVICE(.allocator = ledger_hooks(&ledger))};
    for (int i = 0; i < THREADS / AT_ONCE; i++) {
        CHECK_EQ(run_on_threads(AT_ONCE, arm_two_and_cancel_one, &short_lived), AT_ONCE);
    }
    AWAIT(short_lived.fired == THREADS);
    CHECK_EQ(service_stats(short_lived.service).scheduled, 2 * THREADS);
    CHECK_EQ(ledger.refusals, 0);
    service_close(short_lived.service);
}

static int churn_near_and_far(void *service) {
    enum { KEPT = 1000 };
    uint64_t random = (uint64_t)thread_number();
    tick_timer timers[KEPT] = {{0}};
    for (int i = 0; i < SCALED(400000); i++) {
        tick_cancel(service, timers[i % KEPT]);
        CHECK_OK(tick_after(service, random_one_in(&random, 2) ? TICK_S(5) : HOUR, do_nothing, NULL,
                            &timers[i % KEPT]));
    }
    return 0;
}

TEST(overload, threads_that_churn_while_the_driver_is_blocked_stay_under_a_memory_cap) {
    for (int driver = 0; driver < DRIVERS; driver++) {
        if (driver_exists(driver)) {
            struct ledger ledger = {.cap = 5 * MB};
            struct rig rig;
            rig_open(&rig, (tick_config){.driver = driver, .allocator = ledger_hooks(&ledger)},
                     VENUE_NO_WORKERS);
            struct probe *blocker = START(rig.service, .arg = HELD);
            AWAIT(blocker->started);
            run_on_threads(8, churn_near_and_far, rig.service);
            CHECK_EQ(ledger.refusals, 0);
            latch_open(&blocker->gate);
            rig_close(&rig);
        }
    }
}

TEST(overload, cancelled_posts_behind_blocked_workers_stay_under_a_memory_cap) {
    for (int i = 0; i < 8; i++) {
        test_case("case %d", i);
        const int workers = 1 + i % 2;
        const tick_spec post = {do_nothing, .lane = i / 2 % 2,
                                .flags = TICK_POSTED | (i < 4 ? 0 : TICK_URGENT)};
        struct ledger ledger = {.cap = 4 * MB};
        tick_service *service = SERVICE(.workers = workers, .allocator = ledger_hooks(&ledger));
        struct probe *blockers[3];
        const int blocked = post.lane != 0 ? 1 : workers + (i >= 4);
        for (int k = 0; k < blocked; k++) {
            blockers[k] = START(service, .arg = HELD, .lane = post.lane, .flags = post.flags);
            AWAIT(blockers[k]->started);
        }
        for (int k = 0; k < SCALED(400000); k++) {
            tick_timer timer;
            CHECK_OK(tick_schedule(service, &post, &timer));
            CHECK(tick_cancel(service, timer));
        }
        CHECK_EQ(ledger.refusals, 0);
        for (int k = 0; k < blocked; k++) {
            latch_open(&blockers[k]->gate);
        }
        service_close(service);
    }
}

SERVICE_TEST(overload, a_post_that_survives_keeps_none_of_its_cancelled_neighbours, .workers = 1) {
    enum { SURVIVORS = 1000, NEIGHBOURS = 150 };
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    atomic_int fired = 0;
    for (int i = 0; i < SURVIVORS * NEIGHBOURS; i++) {
        tick_timer timer;
        CHECK_OK(tick_post(service, 0, count_firing, &fired, &timer));
        CHECK(i % NEIGHBOURS == 0 || tick_cancel(service, timer));
    }
    CHECK_BETWEEN(service_stats(service).backlog, SURVIVORS, 20 * SURVIVORS);
    latch_open(&blocker->gate);
    AWAIT(fired == SURVIVORS && service_stats(service).backlog == 0);
}

TEST(overload, a_blocked_pool_of_the_hosts_gets_a_bounded_number_of_cancelled_jobs) {
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    struct ledger ledger = {.cap = 4 * MB};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool),
                                          .allocator = ledger_hooks(&ledger));
    for (int batch = 0; batch < 100; batch++) {
        hand_out_and_cancel(service, 0);
    }
    CHECK_BETWEEN(pool.submitted, BATCH, 8 * BATCH);
    CHECK_EQ(ledger.refusals, 0);
    const struct probe *held_back = START(service, .when = 0);
    CHECK_EQ(tick_poll(service, 0), 0);
    while (host_pool_run_one(&pool)) {
    }
    CHECK(alarm.setting <= TICK_MS(1));
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK(host_pool_run_one(&pool) && held_back->finished);
    service_close(service);
}

static void outlast_a_beat(void *arg, const tick_event *event) {
    atomic_int *beats = arg;
    const int beat = *beats;
    AWAIT(*beats > beat + 1 || tick_pending_count(event->service) == 0);
}

static void beat_and_post(void *beats, const tick_event *event) {
    tick_post(event->service, 0, outlast_a_beat, beats, NULL);
    ++*(atomic_int *)beats;
}

/* Each post lasts until the next beat has made another, so there is never a moment with none. */
SERVICE_TEST(overload, a_drain_ends_although_a_heartbeat_keeps_posting, .workers = 8) {
    atomic_int *beats = NEW(atomic_int, 1);
    const tick_spec heartbeat = {beat_and_post, beats, .period = TICK_MS(5), .flags = TICK_URGENT};
    CHECK_OK(tick_schedule(service, &heartbeat, NULL));
    AWAIT(*beats > 2);
    CHECK_OK(tick_service_drain(service, tick_now(service), PATIENCE));
}

SERVICE_TEST(overload, a_release_that_blocks_in_a_sweep_holds_up_no_other_group, .workers = 3) {
    struct probe *children[2];
    for (int i = 0; i < 2; i++) {
        const struct probe *group = START(service, .when = HOUR, .lane = 1, .flags = TICK_GROUP);
        children[i] = START(service, .when = 2 * HOUR, .parent = group->timer,
                            .arg = SCRIPT(.on_release = probe_hold));
        CHECK_OK(tick_reset(service, group->timer, 0));
        AWAIT(children[i]->released);
    }
    latch_open(&children[0]->gate);
    latch_open(&children[1]->gate);
}
