/* Allocations that fail: a clear error, no leak, and no accepted timer lost. */
#include "tests/support/support.h"

enum {
    TIMERS = 2500,     /* Enough for the wheels. */
    POOL_TIMERS = 120, /* A pool may allocate for each firing. */
    WITH_OPTIONS_FROM = 20,
    EACH_WHEN_SLOW = 12, /* After so many allocations, a slow run takes samples. */
};

struct run {
    tick_service *service;
    tick_timer timers[TIMERS];
    int wanted, accepted, cancelled;
    atomic_int fired, released;
    _Atomic tick_ns latest;
    bool in_order;
};

static void fire_in_order(void *arg, const tick_event *event) {
    struct run *run = arg;
    CHECK(tick_now(event->service) >= event->deadline);
    CHECK(atomic_exchange(&run->latest, event->deadline) <= event->deadline || !run->in_order);
    run->fired++;
}

static void count_release(void *arg, tick_end why) {
    CHECK(why != TICK_END_STOPPED);
    ((struct run *)arg)->released++;
}

static tick_ns scattered(int i) {
    return TICK_MS(i * 7919 % TIMERS);
}

/* Of any kind, but each fires once. Returns how many have a release. */
static int start_timers(struct run *run) {
    int with_release = 0;
    for (int i = 0; i < run->wanted; i++) {
        tick_spec spec = {.callback = fire_in_order, .arg = run, .when = scattered(i)};
        if (i >= WITH_OPTIONS_FROM && i % 5 == 0) {
            spec.release = count_release;
            spec.lane = (uint64_t)i % 75;
            spec.when = spec.lane % 2 ? TICK_S(5) : spec.when;
        }
        const int result = tick_schedule(run->service, &spec, &run->timers[run->accepted]);
        CHECK(result == 0 || result == -ENOMEM);
        run->accepted += result == 0;
        with_release += result == 0 && spec.release;
    }
    return with_release;
}

/* None of these may need memory. Returns 0, for a thread that the service has not seen. */
static int change_timers(void *arg) {
    struct run *run = arg;
    for (int i = 0; i < run->accepted; i++) {
        if (i % 7 == 0) {
            run->cancelled += (i % 2 ? tick_cancel : tick_disarm)(run->service, run->timers[i]);
        } else if (i % 3 == 0) {
            CHECK_OK(tick_reset(run->service, run->timers[i], scattered(i + 1)));
        }
    }
    CHECK_EQ(run->cancelled, (run->accepted + 6) / 7);
    return 0;
}

static void live_through(tick_config config, struct ledger *ledger) {
    const bool pooled = config.workers > 0 || config.executor.submit;
    struct run run = {.wanted = pooled ? POOL_TIMERS : TIMERS, .in_order = config.workers <= 1};
    config.allocator = ledger_hooks(ledger);
    const int result = tick_service_create(&config, &run.service);
    if (result == 0) {
        const int with_release = start_timers(&run);
        run_on_threads(1, change_timers, &run);
        CHECK_EQ(tick_pending_count(run.service), run.accepted - run.cancelled);
        CHECK_EQ(tick_jump(run.service, HOUR), run.accepted - run.cancelled);
        CHECK_EQ(run.fired, run.accepted - run.cancelled);
        CHECK_EQ(run.released, with_release);
        CHECK_EQ(service_stats(run.service).scheduled, run.accepted);
        service_close(run.service);
    } else {
        CHECK_EQ(result, -ENOMEM);
        CHECK(run.service == NULL);
    }
    CHECK_EQ(ledger->bytes, 0);
    CHECK(ledger->refusals > 0 || run.accepted == run.wanted);
}

/* Fails the Nth allocation, alone and then with all that follow, until N is past the last. */
static void fail_each_allocation(tick_config config) {
    config.driver = TICK_DRIVER_MANUAL;
    for (int64_t n = 1;; n += IS_SLOW && n > EACH_WHEN_SLOW ? n / 4 : 1) {
        struct ledger once = {.refuse_from = n, .refuse_to = n};
        struct ledger for_good = {.refuse_from = n, .refuse_to = INT64_MAX};
        test_case("allocation %d fails", (int)n);
        live_through(config, &once);
        test_case("allocations fail from %d on", (int)n);
        live_through(config, &for_good);
        if (once.refusals == 0) {
            CHECK(n > 3);
            return;
        }
    }
}

TEST(allocation, each_may_fail_under_any_queue) {
    for (int queue = 0; queue < QUEUES; queue++) {
        fail_each_allocation((tick_config){.queue = queue});
    }
}

TEST(allocation, each_may_fail_with_any_pool) {
    fail_each_allocation((tick_config){.workers = 1});
    fail_each_allocation((tick_config){.workers = 2});
    fail_each_allocation((tick_config){.executor = host_inline_executor()});
}

TEST(allocation, each_may_fail_while_any_driver_starts) {
    for (int driver = 0; driver < DRIVERS; driver++) {
        tick_service *service = NULL;
        for (int64_t n = 1; driver_exists(driver) && !service; n++) {
            test_case("driver %d, allocation %d", driver, (int)n);
            struct ledger ledger = {.refuse_from = n, .refuse_to = n};
            const tick_config config = {.driver = driver,
                                        .workers = 2,
                                        .alarm = host_alarm_hooks(NEW(struct host_alarm, 1)),
                                        .allocator = ledger_hooks(&ledger),
                                        .watchdog = {.after = HOUR, .report = never_reports}};
            const int result = tick_service_create(&config, &service);
            CHECK_EQ(result, service ? 0 : -ENOMEM);
            service_close(service);
            CHECK_EQ(ledger.bytes, 0);
        }
    }
}

TEST(allocation, a_period_that_cannot_be_stored_changes_nothing) {
    struct ledger ledger = {0};
    tick_service *service = MANUAL_SERVICE(.allocator = ledger_hooks(&ledger));
    tick_timer timer;
    CHECK_OK(tick_after(service, 10, do_nothing, NULL, &timer));
    ledger_exhaust(&ledger, true);
    const int result = tick_set_period(service, timer, 10);
    CHECK(result == 0 || result == -ENOMEM);
    CHECK_EQ(tick_advance(service, 30), result == 0 ? 3 : 1);
    service_close(service);
}

TEST(allocation, timers_fire_and_repeat_in_real_time_with_no_memory_at_all) {
    FOR_EACH_RIG() {
        struct ledger ledger = {0};
        atomic_int fired = 0;
        struct rig rig;
        rig_open(&rig, (tick_config){.driver = driver, .allocator = ledger_hooks(&ledger)}, venue);
        const tick_spec idle = {.callback = count_firing, .arg = &fired, .flags = TICK_DISARMED};
        const int count = (POOLS & ONLY(rig.venue)) ? POOL_TIMERS / 4 : TIMERS;
        const tick_timer *timers = start_many(rig.service, count, idle, 0);
        const struct probe *heartbeat =
            START(rig.service, .period = TICK_US(500), .lane = 1, .flags = TICK_DISARMED);
        ledger_exhaust(&ledger, true);
        CHECK_OK(tick_reset(rig.service, heartbeat->timer, 0));
        for (int k = 0; k < count; k++) {
            CHECK_OK(tick_reset(rig.service, timers[k], TICK_US(k % 10)));
        }
        AWAIT(fired == count && heartbeat->finished >= 3);
        rig_close(&rig);
        CHECK_EQ(fired, count);
        CHECK_EQ(ledger.bytes, 0);
    }
}

static void rearm_while_it_is_the_same_poll(void *runs, const tick_event *event) {
    CHECK(++*(int *)runs < 10 * TIMERS);
    CHECK_OK(tick_reset(event->service, event->timer, 0));
}

TEST(allocation, a_poll_returns_although_timers_rearm_themselves_with_no_memory) {
    struct ledger ledger = {0};
    int runs = 0;
    tick_service *service =
        ALARM_SERVICE(NEW(struct host_alarm, 1), .allocator = ledger_hooks(&ledger));
    start_many(service, TIMERS,
               (tick_spec){.callback = rearm_while_it_is_the_same_poll, .arg = &runs}, 0);
    ledger_exhaust(&ledger, true);
    for (int polls = 0; polls < 3; polls++) {
        runs = 0;
        CHECK(tick_poll(service, 0) > 0);
    }
    service_close(service);
}
