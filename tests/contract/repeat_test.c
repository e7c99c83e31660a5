/* Repeating timers: fixed rate, missed periods, fixed delay and tick_set_period. */
#define EVERY_KIND
#include "tests/support/support.h"

/* A service on a clock that callbacks can move, as if they took time. */
struct bench {
    struct host_alarm alarm;
    tick_service *service;
    tick_ns callback_takes;
};

static struct bench *bench_open(tick_ns callback_takes) {
    struct bench *bench = NEW(struct bench, 1);
    bench->callback_takes = callback_takes;
    bench->service = ALARM_SERVICE(&bench->alarm);
    return bench;
}

static void take_time(struct probe *probe) {
    struct bench *bench = probe->script.context;
    bench->alarm.now += bench->callback_takes;
}

#define SLOW(bench) SCRIPT(.on_fire = take_time, .context = (bench))

/* Rings the alarm, never early, until the probe has fired that often. */
static void bench_run(struct bench *bench, const struct probe *probe, int firings) {
    while (probe->finished < firings) {
        CHECK(bench->alarm.setting < TICK_NEVER);
        if (bench->alarm.now < bench->alarm.setting) {
            bench->alarm.now = bench->alarm.setting;
        }
        CHECK(tick_poll(bench->service, 0) >= 0);
    }
}

TEST(repeat, a_slow_callback_causes_no_drift) {
    const tick_ns first = TICK_MS(7);
    const tick_ns period = TICK_MS(10);
    struct bench *bench = bench_open(TICK_MS(3));
    const struct probe *probe =
        START(bench->service, .when = first, .period = period, .arg = SLOW(bench));
    for (int k = 1; k <= 1000; k++) {
        bench_run(bench, probe, k);
        CHECK_EQ(probe_deadline(probe), first + k * period);
    }
    CHECK_EQ(service_stats(bench->service).missed, 0);
    service_close(bench->service);
}

TEST(repeat, periods_that_pass_during_a_callback_merge_into_the_next_firing) {
    struct bench *bench = bench_open(35);
    const struct probe *probe = START(bench->service, .when = 10, .period = 10, .arg = SLOW(bench));
    bench_run(bench, probe, 3);
    CHECK_FIRED(probe, 10, 20, 50);
    CHECK_EQ(probe->firings[1].missed, 2);
    CHECK_EQ(probe->firings[2].missed, 3);
    service_close(bench->service);
}

struct grid {
    tick_ns next;
    atomic_int fired;
};

#define GRID_PERIOD TICK_US(300)

static void check_on_the_grid(void *arg, const tick_event *event) {
    struct grid *grid = arg;
    CHECK_EQ(event->deadline, grid->next);
    grid->next += (tick_ns)(1 + event->missed) * GRID_PERIOD;
    CHECK(grid->next - GRID_PERIOD <= tick_now(event->service));
    atomic_fetch_add_explicit(&grid->fired, 1, memory_order_relaxed);
}

/* `next` is plain, so ThreadSanitizer also verifies that each run sees the one before. */
RIG_TEST(repeat, stays_on_its_grid_in_real_time, ALL, ALL) {
    struct grid *grid = NEW(struct grid, 1);
    grid->next = tick_now(service);
    const tick_spec spec = {.callback = check_on_the_grid,
                            .arg = grid,
                            .when = grid->next,
                            .period = GRID_PERIOD,
                            .flags = TICK_ABSOLUTE};
    CHECK_OK(tick_schedule(service, &spec, NULL));
    AWAIT(grid->fired >= 10);
}

MANUAL_TEST(repeat, is_pending_while_it_runs) {
    struct probe *probe = START(service, .when = 10, .period = 7);
    probe_enter(probe, 10);
    CHECK_EQ(probe_deadline(probe), 17);
    CHECK_EQ(tick_pending_count(service), 1);
    CHECK_EQ(probe_leave(probe), 1);
}

MANUAL_TEST(repeat, a_pause_gives_one_firing_that_reports_the_missed_ones) {
    const struct probe *probe = START(service, .when = TICK_S(1), .period = TICK_S(1));
    CHECK_EQ(tick_jump(service, TICK_S(10)), 1);
    CHECK_EQ(tick_jump(service, TICK_S(2) - 1), 1);
    CHECK_FIRED(probe, TICK_S(1), TICK_S(11));
    CHECK_EQ(probe->firings[0].missed, 9);
    CHECK_EQ(probe->firings[1].missed, 0);
}

MANUAL_TEST(repeat, catch_up_fires_missed_periods_one_by_one) {
    const struct probe *probe = START(service, .when = 10, .period = 10, .flags = TICK_CATCH_UP);
    CHECK_EQ(tick_jump(service, 105), 10);
    CHECK_FIRED(probe, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100);
    CHECK_EQ(service_stats(service).missed, 0);
    CHECK_EQ(probe_deadline(probe), 110);
}

MANUAL_TEST(repeat, extreme_periods_and_deadlines_do_not_overflow) {
    const struct probe *huge = START(service, .when = 10, .period = TICK_NEVER - 1);
    const struct probe *tiny = START(service, .when = 1, .period = 1);
    const struct probe *ancient =
        START(service, .when = INT64_MIN, .period = 2, .flags = TICK_ABSOLUTE);
    CHECK_EQ(tick_jump(service, CENTURY), 3);
    CHECK_EQ(probe_deadline(huge), TICK_NEVER);
    CHECK_EQ(tiny->firings[0].missed, CENTURY - 1);
    CHECK_EQ(probe_deadline(tiny), CENTURY + 1);
    CHECK_EQ(ancient->firings[0].missed, CENTURY / 2 - INT64_MIN / 2);
    CHECK_EQ(probe_deadline(ancient), CENTURY + 2);
}

TEST(repeat, a_fixed_delay_starts_when_the_callback_returns) {
    struct bench *bench = bench_open(25);
    const struct probe *probe = START(bench->service, .when = 10, .period = 10,
                                      .flags = TICK_FIXED_DELAY, .arg = SLOW(bench));
    bench_run(bench, probe, 3);
    CHECK_FIRED(probe, 10, 45, 80);
    service_close(bench->service);
}

MANUAL_TEST(repeat, a_fixed_delay_reads_never_while_it_runs_and_misses_nothing) {
    struct probe *probe = START(service, .when = 10, .period = 10, .flags = TICK_FIXED_DELAY);
    probe_enter(probe, 10);
    CHECK_EQ(probe_deadline(probe), TICK_NEVER);
    CHECK_EQ(probe_leave(probe), 1);
    CHECK_EQ(tick_jump(service, 95), 1);
    CHECK_EQ(probe->firings[1].missed, 0);
    CHECK_EQ(probe_deadline(probe), 115);
}

MANUAL_TEST(repeat, a_reset_during_a_run_replaces_the_fixed_delay) {
    const tick_ns delays[] = {3, TICK_NEVER};
    for (size_t i = 0; i < COUNT(delays); i++) {
        struct probe *probe = START(service, .period = 10, .flags = TICK_FIXED_DELAY);
        probe_enter(probe, 0);
        CHECK_OK(tick_reset(service, probe->timer, delays[i]));
        CHECK_EQ(probe_leave(probe), 1);
        CHECK_EQ(probe_deadline(probe), delays[i]);
    }
}

MANUAL_TEST(set_period, never_moves_the_pending_deadline) {
    const struct probe *probe = START(service, .when = 10, .period = 10);
    CHECK_EQ(tick_advance(service, 15), 1);
    CHECK_OK(tick_set_period(service, probe->timer, 3));
    CHECK_EQ(tick_advance(service, 11), 3);
    CHECK_FIRED(probe, 10, 20, 23, 26);
}

MANUAL_TEST(set_period, makes_a_plain_timer_repeat) {
    atomic_int *fired = NEW(atomic_int, 1);
    tick_timer timer;
    CHECK_OK(tick_after(service, 10, count_firing, fired, &timer));
    CHECK_OK(tick_set_period(service, timer, 5));
    CHECK_EQ(tick_advance(service, 9), 0);
    CHECK_EQ(tick_advance(service, 11), 3);
    CHECK(tick_cancel(service, timer));
    /* The next timer may take the same memory, and must not inherit the period. */
    CHECK_OK(tick_after(service, 10, count_firing, fired, &timer));
    CHECK_EQ(tick_advance(service, 100), 1);
}

MANUAL_TEST(set_period, zero_makes_the_pending_firing_the_last) {
    const struct probe *probe = START(service, .when = 10, .period = 10);
    CHECK_EQ(tick_advance(service, 15), 1);
    CHECK_OK(tick_set_period(service, probe->timer, 0));
    CHECK_EQ(tick_advance(service, 100), 1);
    CHECK_FIRED(probe, 10, 20);
    CHECK_ENDED(probe, TICK_END_FIRED, 2);
}

static void shorten_then_end(struct probe *probe) {
    if (probe->started == 1) {
        CHECK_OK(tick_set_period(probe->service, probe->timer, 3));
    } else if (probe->started == 3) {
        CHECK_OK(tick_set_period(probe->service, probe->timer, 7));
        CHECK_OK(tick_set_period(probe->service, probe->timer, 0));
    }
}

MANUAL_TEST(set_period, in_the_callback_it_applies_after_the_next_firing) {
    const struct probe *probe =
        START(service, .when = 10, .period = 10, .arg = SCRIPT(.on_fire = shorten_then_end));
    CHECK_EQ(tick_advance(service, 100), 4);
    CHECK_FIRED(probe, 10, 20, 23, 26);
    CHECK_ENDED(probe, TICK_END_FIRED, 4);
}

MANUAL_TEST(set_period, a_fixed_delay_waits_the_latest_period_that_was_not_zero) {
    const struct probe *probe = START(service, .when = 10, .period = 10, .flags = TICK_FIXED_DELAY,
                                      .arg = SCRIPT(.on_fire = shorten_then_end));
    CHECK_EQ(tick_advance(service, 100), 4);
    CHECK_FIRED(probe, 10, 13, 16, 23);
    CHECK_ENDED(probe, TICK_END_FIRED, 4);
}

MANUAL_TEST(set_period, a_timer_that_is_not_pending_takes_it_up_at_its_next_reset) {
    struct probe *probe = START(service, .when = 10, .flags = TICK_REUSABLE);
    probe_enter(probe, 50);
    CHECK_OK(tick_set_period(service, probe->timer, 3));
    CHECK_EQ(probe_leave(probe), 1);
    CHECK_OK(tick_set_period(service, probe->timer, 5));
    CHECK_EQ(tick_advance(service, 50), 0);
    CHECK_OK(tick_reset(service, probe->timer, 1));
    CHECK_EQ(tick_advance(service, 11), 3);
    CHECK_FIRED(probe, 10, 101, 106, 111);
}

MANUAL_TEST(set_period, of_zero_leaves_a_one_shot_as_it_is) {
    atomic_int fired = 0;
    tick_timer timer;
    CHECK_OK(tick_after(service, 5, count_firing, &fired, &timer));
    CHECK_OK(tick_set_period(service, timer, 0));
    CHECK_EQ(tick_advance(service, 4), 0);
    CHECK_EQ(tick_advance(service, HOUR), 1);
}
