/* tick_get_stats and tick_pending_count. */
#include "tests/support/support.h"

#include <string.h>

#define CHECK_GAUGES(service, live_timers, pending_timers, running_timers)                         \
    (CHECK_EQ(service_stats(service).live, live_timers),                                           \
     CHECK_EQ(service_stats(service).pending, pending_timers),                                     \
     CHECK_EQ(tick_pending_count(service), pending_timers),                                        \
     CHECK_EQ(service_stats(service).running, running_timers))

MANUAL_TEST(stats, of_a_new_service_are_all_zero_but_for_its_memory) {
    tick_stats stats;
    memset(&stats, 0xff, sizeof stats);
    CHECK_OK(tick_get_stats(service, &stats));
    CHECK_BETWEEN(stats.memory_bytes, 1, 256 * KB);
    stats.memory_bytes = 0;
    CHECK_OK(memcmp(&stats, &(tick_stats){0}, sizeof stats));
}

MANUAL_TEST(stats, gauges_follow_a_timer_through_its_life) {
    struct probe *probe = START(service, .flags = TICK_DISARMED);
    CHECK_GAUGES(service, 1, 0, 0);
    CHECK_OK(tick_reset(service, probe->timer, 20));
    CHECK_OK(tick_reset(service, probe->timer, 10));
    CHECK_GAUGES(service, 1, 1, 0);
    probe_enter(probe, 10);
    CHECK_GAUGES(service, 1, 0, 1);
    CHECK_OK(tick_reset(service, probe->timer, 10));
    CHECK_GAUGES(service, 1, 1, 1);
    CHECK(!tick_cancel(service, probe->timer));
    CHECK_GAUGES(service, 0, 0, 1);
    CHECK_EQ(probe_leave(probe), 1);
    CHECK_GAUGES(service, 0, 0, 0);
}

MANUAL_TEST(stats, totals_count_what_the_header_says) {
    const struct probe *repeating = START(service, .when = 10, .period = 10);
    const struct probe *reusable = START(service, .when = 10, .flags = TICK_REUSABLE);
    const struct probe *cancelled = START(service, .when = 10);
    START(service, .when = HOUR);
    CHECK(tick_cancel(service, cancelled->timer));
    CHECK(tick_disarm(service, reusable->timer));
    CHECK_OK(tick_reset(service, reusable->timer, 5));
    CHECK_OK(tick_reset(service, reusable->timer, 6));
    CHECK_EQ(tick_jump(service, 45), 2);
    CHECK(!tick_cancel(service, reusable->timer));
    CHECK(tick_cancel(service, repeating->timer));
    CHECK_OK(tick_service_stop(service, 0));
    const tick_stats stats = service_stats(service);
    CHECK_EQ(stats.scheduled, 4);
    CHECK_EQ(stats.fired, 2);
    CHECK_EQ(stats.missed, 3);
    CHECK_EQ(stats.prevented, 3);
    CHECK_EQ(stats.wakeups, 0);
    CHECK_GAUGES(service, 0, 0, 0);
}

static int arm_1000_and_cancel_half(void *service) {
    for (int i = 0; i < 1000; i++) {
        tick_timer timer;
        CHECK_OK(tick_after(service, 1, do_nothing, NULL, &timer));
        CHECK(i % 2 == 0 || tick_cancel(service, timer));
    }
    return 0;
}

SERVICE_TEST(stats, sum_over_threads_that_have_gone, .driver = TICK_DRIVER_MANUAL, .workers = 3) {
    run_on_threads(8, arm_1000_and_cancel_half, service);
    CHECK_GAUGES(service, 4000, 4000, 0);
    CHECK_EQ(tick_advance(service, 1), 4000);
    CHECK_GAUGES(service, 0, 0, 0);
    const tick_stats stats = service_stats(service);
    CHECK(stats.scheduled == 8000 && stats.prevented == 4000 && stats.fired == 4000);
}

RIG_TEST(stats, backlog_counts_what_no_worker_has_reached, REAL_CLOCKS, ONLY(VENUE_ONE_WORKER)) {
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    AWAIT(service_stats(service).backlog == 0);
    start_many(service, 100, (tick_spec){.callback = do_nothing}, 0);
    AWAIT(service_stats(service).backlog == 100);
    CHECK_GAUGES(service, 101, 100, 1);
    latch_open(&blocker->gate);
    AWAIT(service_stats(service).live == 0 && service_stats(service).backlog == 0);
}

MANUAL_TEST(stats, lateness_falls_in_the_first_bucket_that_is_above_it) {
    const struct {
        tick_ns lateness;
        int bucket;
    } cases[] = {
        {0, 0},
        {999, 0},
        {1000, 1},
        {1999, 1},
        {2000, 2},
        {TICK_US(1023), 10},
        {TICK_US(1024), 11},
        {TICK_US(INT64_C(1) << 30) - 1, 30},
        {TICK_US(INT64_C(1) << 30), 31},
        {CENTURY, 31},
    };
    tick_stats expected = {0};
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("case %d", (int)i);
        START(service, .when = 0);
        CHECK_EQ(tick_jump(service, cases[i].lateness), 1);
        expected.lateness_buckets[cases[i].bucket]++;
        expected.lateness_sum_us += (uint64_t)(cases[i].lateness / TICK_US(1));
        const tick_stats stats = service_stats(service);
        CHECK_OK(memcmp(stats.lateness_buckets, expected.lateness_buckets,
                        sizeof stats.lateness_buckets));
        CHECK_EQ(stats.lateness_sum_us, expected.lateness_sum_us);
    }
}

MANUAL_TEST(stats, lateness_is_complete_for_a_few_timers_and_sampled_in_a_burst) {
    const tick_spec spec = {.callback = do_nothing};
    start_many(service, 32, spec, 0);
    CHECK_EQ(tick_jump(service, TICK_US(1)), 32);
    start_many(service, CROWD, spec, 0);
    CHECK_EQ(tick_jump(service, TICK_US(2)), CROWD);
    const tick_stats stats = service_stats(service);
    CHECK_EQ(stats.lateness_buckets[1], 32);
    CHECK_BETWEEN(stats.lateness_buckets[2], 1, CROWD);
    CHECK_EQ(stats.lateness_sum_us, 32 + 2 * stats.lateness_buckets[2]);
}

RIG_TEST(stats, cancels_bring_on_a_compaction, ALL, ONLY(VENUE_NO_WORKERS)) {
    enum { TIMERS = 50000 };
    const tick_timer *timers =
        start_many(service, TIMERS, (tick_spec){.callback = never_fires, .when = HOUR}, 1);
    const struct probe *survivor = START(service, .when = HOUR / 2);
    fire_one(service, 0);
    const uint64_t before = service_stats(service).compactions;
    for (int i = 0; i < TIMERS; i++) {
        CHECK(tick_cancel(service, timers[i]));
    }
    AWAIT(service_stats(service).compactions > before);
    CHECK(tick_next_deadline(service) <= probe_deadline(survivor));
}

struct slow_work {
    struct host_alarm *alarm;
    tick_ns each;
    uint64_t seen[COUNT((tick_stats){0}.lateness_buckets)];
};

static void take_time(void *arg, const tick_event *event) {
    struct slow_work *work = arg;
    size_t bucket = 0;
    while (work->alarm->now - event->deadline >= TICK_US(INT64_C(1) << bucket)) {
        bucket++;
    }
    work->seen[bucket]++;
    work->alarm->now += work->each;
}

TEST(stats, lateness_counts_every_firing_of_a_burst_in_its_true_share) {
    const struct {
        int timers;
        tick_ns each;
    } bursts[] = {{10000, TICK_US(2)}, {150, TICK_MS(10)}};
    for (size_t i = 0; i < COUNT(bursts); i++) {
        struct host_alarm alarm = {0};
        struct slow_work work = {.alarm = &alarm};
        tick_service *service = ALARM_SERVICE(&alarm);
        const tick_spec spec = {.callback = take_time, .arg = &work};
        const int total = bursts[i].timers * 3 / 2;
        for (int punctual = 0; punctual < bursts[i].timers / 2; punctual++) {
            CHECK_OK(tick_schedule(service, &spec, NULL));
            CHECK_EQ(tick_poll(service, 0), 1);
        }
        work.each = bursts[i].each;
        start_many(service, bursts[i].timers, spec, 0);
        CHECK_EQ(tick_poll(service, 0), bursts[i].timers);
        const tick_stats stats = service_stats(service);
        int64_t counted = 0;
        int64_t seen = 0;
        for (size_t bucket = 0; bucket < COUNT(work.seen); bucket++) {
            counted += (int64_t)stats.lateness_buckets[bucket];
            seen += (int64_t)work.seen[bucket];
            CHECK_BETWEEN(counted, seen - total / 20, seen + total / 20);
        }
        CHECK_EQ(counted, total);
        CHECK_EQ(stats.fired, total);
        service_close(service);
    }
}
