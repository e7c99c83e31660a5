/* TICK_WALL_CLOCK, tick_wall_now and tick_set_wall_clock. No test sets the machine's clock. */
#include <time.h>

#define EVERY_KIND
#include "tests/support/support.h"

#define NOON TICK_S(1800000000)
#define AT (TICK_WALL_CLOCK | TICK_ABSOLUTE)

/* A test whose manual clock reads 100, and whose wall clock reads NOON. */
#define WALL_TEST(name)                                                                            \
    static void name##_at_noon(tick_service *service);                                             \
    MANUAL_TEST(wall_clock, name) {                                                                \
        CHECK_EQ(tick_advance(service, 100), 0);                                                   \
        CHECK_OK(tick_set_wall_clock(service, NOON));                                              \
        name##_at_noon(service);                                                                   \
    }                                                                                              \
    static void name##_at_noon(tick_service *service)

/* Sets the wall clock, and returns how many callbacks that makes due. */
static int step_to(tick_service *service, tick_ns now) {
    CHECK_OK(tick_set_wall_clock(service, now));
    return tick_advance(service, 0);
}

/* ---- The clock ---- */

MANUAL_TEST(wall_clock, a_manual_one_starts_at_0_moves_with_the_other_and_is_set_alone) {
    CHECK_EQ(tick_wall_now(service), 0);
    CHECK_EQ(tick_advance(service, 10) + tick_jump(service, 5), 0);
    CHECK_EQ(tick_wall_now(service), 15);
    CHECK_OK(tick_set_wall_clock(service, NOON));
    CHECK_EQ(tick_set_wall_clock(service, -1), -EINVAL);
    CHECK_EQ(tick_advance(service, 10), 0);
    CHECK_EQ(tick_wall_now(service), NOON + 10);
    CHECK_OK(tick_set_wall_clock(service, 0));
    CHECK_EQ(tick_wall_now(service), 0);
    CHECK_EQ(tick_now(service), 25);
    CHECK_OK(tick_set_wall_clock(service, TICK_NEVER - 1));
    CHECK_EQ(tick_advance(service, 10), 0);
    CHECK_EQ(tick_wall_now(service), TICK_NEVER);
}

RIG_TEST(wall_clock, any_other_driver_has_the_systems_and_cannot_set_it, REAL_CLOCKS,
         ONLY(VENUE_NO_WORKERS)) {
    CHECK_EQ(tick_set_wall_clock(service, 0), -ENOTSUP);
    const time_t before = time(NULL);
    const tick_ns now = tick_wall_now(service);
    /* time() may lag by a tick. */
    CHECK_BETWEEN(now, TICK_S(before - 1), TICK_S(time(NULL) + 2));
}

RIG_TEST(wall_clock, timers_fire_by_themselves_and_never_early, ALL, ALL) {
    const tick_ns deadline = tick_wall_now(service) + TICK_MS(1);
    const struct probe *far = START(service, .when = HOUR, .flags = TICK_WALL_CLOCK);
    const struct probe *probes[] = {
        START(service, .when = deadline, .flags = AT),
        START(service, .when = deadline, .lane = 1, .flags = AT),
        START(service, .when = deadline, .flags = AT | TICK_DIRECT),
    };
    const struct probe *repeating =
        START(service, .when = deadline, .period = TICK_US(500), .flags = AT);
    for (size_t i = 0; i < COUNT(probes); i++) {
        AWAIT(probe_ended(probes[i]));
        CHECK_FIRED(probes[i], deadline);
    }
    AWAIT(repeating->finished >= 2);
    CHECK_EQ((repeating->firings[1].deadline - deadline) % TICK_US(500), 0);
    CHECK_EQ(far->started, 0);
}

TEST(wall_clock, the_alarm_is_set_within_a_second_while_such_a_timer_is_pending) {
    struct host_alarm alarm = {.now = 100};
    tick_service *service = ALARM_SERVICE(&alarm);
    const struct probe *probe = START(service, .when = HOUR, .flags = TICK_WALL_CLOCK);
    for (int i = 0; i < 3; i++) {
        CHECK(alarm.setting <= alarm.now + TICK_S(1));
        alarm.now = alarm.setting > alarm.now ? alarm.setting : alarm.now;
        CHECK_EQ(tick_poll(service, 0), 0);
        CHECK(alarm.setting >= alarm.now + TICK_MS(500));
    }
    CHECK(tick_cancel(service, probe->timer));
    CHECK_EQ(tick_poll(service, 0), 0);
    CHECK_EQ(alarm.setting, TICK_NEVER);
    service_close(service);
}

/* ---- Instants ---- */

WALL_TEST(deadlines_and_delays_are_on_it) {
    const struct probe *probes[] = {START(service, .when = NOON + 50, .flags = AT),
                                    START(service, .when = 50, .flags = TICK_WALL_CLOCK),
                                    START(service, .flags = TICK_WALL_CLOCK | TICK_DISARMED),
                                    START(service, .when = HOUR, .flags = TICK_WALL_CLOCK)};
    CHECK_OK(tick_reset(service, probes[2]->timer, 50));
    CHECK_EQ(tick_reset_at(service, probes[3]->timer, NOON + 50, TICK_IF_LATER), -EALREADY);
    CHECK_OK(tick_reset_at(service, probes[3]->timer, NOON + 50, TICK_IF_EARLIER));
    for (size_t i = 0; i < COUNT(probes); i++) {
        tick_info info;
        CHECK_OK(tick_inspect(service, probes[i]->timer, &info));
        CHECK(info.deadline == NOON + 50 && info.spec.when == NOON + 50);
        CHECK_EQ(probe_deadline(probes[i]), NOON + 50);
    }
    CHECK_EQ(tick_next_deadline(service), 150);
    CHECK_EQ(tick_advance(service, 49), 0);
    CHECK_EQ(tick_advance(service, HOUR), COUNT(probes));
    for (size_t i = 0; i < COUNT(probes); i++) {
        CHECK_FIRED(probes[i], NOON + 50);
        CHECK_EQ(probes[i]->firings[0].now, NOON + 50);
    }
}

WALL_TEST(past_deadlines_are_due_at_once_and_never_stays_never) {
    START(service, .when = 0, .flags = AT);
    START(service, .when = INT64_MIN, .flags = AT);
    const struct probe *never = START(service, .when = TICK_NEVER - 1, .flags = TICK_WALL_CLOCK);
    CHECK(tick_next_deadline(service) <= 100);
    CHECK_EQ(tick_advance(service, 0), 2);
    CHECK_EQ(tick_next_deadline(service), TICK_NEVER);
    CHECK_EQ(step_to(service, TICK_NEVER), 0);
    CHECK_EQ(probe_deadline(never), TICK_NEVER);
}

WALL_TEST(jitter_is_added_on_it) {
    const struct probe *probe = START(service, .when = NOON + 10, .jitter = HOUR, .flags = AT);
    const tick_ns deadline = probe_deadline(probe);
    CHECK_BETWEEN(deadline, NOON + 11, NOON + 10 + HOUR);
    CHECK_EQ(step_to(service, deadline - 1), 0);
    CHECK_EQ(step_to(service, deadline), 1);
    CHECK_FIRED(probe, deadline);
}

/* ---- Steps ---- */

WALL_TEST(a_step_forward_brings_it_nearer_and_the_call_runs_nothing) {
    const struct probe *passed = START(service, .when = HOUR, .flags = TICK_WALL_CLOCK);
    const struct probe *nearer = START(service, .when = 3 * HOUR, .flags = TICK_WALL_CLOCK);
    const struct probe *steady = START(service, .when = 2 * HOUR);
    CHECK_EQ(tick_advance(service, 0), 0);
    CHECK_OK(tick_set_wall_clock(service, NOON + 2 * HOUR));
    CHECK_EQ(passed->started, 0);
    CHECK_EQ(tick_jump(service, 0), 1);
    CHECK_FIRED(passed, NOON + HOUR);
    CHECK_EQ(tick_next_deadline(service), 100 + HOUR);
    CHECK_EQ(tick_advance(service, HOUR - 1), 0);
    CHECK_EQ(tick_advance(service, 1), 1);
    CHECK_FIRED(nearer, NOON + 3 * HOUR);
    CHECK_EQ(probe_deadline(steady), 100 + 2 * HOUR);
}

WALL_TEST(a_step_back_puts_it_off) {
    const struct probe *probe = START(service, .when = 10, .flags = TICK_WALL_CLOCK);
    const struct probe *steady = START(service, .when = 10);
    CHECK_EQ(tick_advance(service, 9), 0);
    CHECK_EQ(step_to(service, NOON - HOUR), 0);
    CHECK_EQ(tick_advance(service, 1), 1);
    CHECK_FIRED(steady, 110);
    CHECK_EQ(tick_next_deadline(service), 109 + HOUR + 10);
    CHECK_EQ(tick_advance(service, HOUR + 8), 0);
    CHECK_EQ(tick_advance(service, 1), 1);
    CHECK_FIRED(probe, NOON + 10);
}

WALL_TEST(a_step_forward_and_back_that_nobody_saw_fires_nothing) {
    START(service, .when = HOUR, .flags = TICK_WALL_CLOCK);
    CHECK_OK(tick_set_wall_clock(service, NOON + 2 * HOUR));
    CHECK_EQ(step_to(service, NOON), 0);
    CHECK_EQ(tick_advance(service, HOUR), 1);
}

WALL_TEST(one_armed_after_a_step_back_waits_though_the_clock_has_been_past_its_deadline) {
    const struct probe *moved = START(service, .when = 2 * HOUR, .flags = TICK_WALL_CLOCK);
    START(service, .when = HOUR, .flags = TICK_WALL_CLOCK);
    CHECK_EQ(step_to(service, NOON + HOUR), 1);
    CHECK_EQ(step_to(service, NOON), 0);
    const struct probe *fresh = START(service, .when = 10, .flags = TICK_WALL_CLOCK);
    CHECK_OK(tick_reset(service, moved->timer, 5));
    CHECK_OK(tick_reset(service, moved->timer, 20));
    CHECK_EQ(tick_advance(service, 9), 0);
    CHECK_EQ(tick_advance(service, 11), 2);
    CHECK_FIRED(fresh, NOON + 10);
    CHECK_FIRED(moved, NOON + 20);
}

static void count_anyway(void *fired, const tick_event *event) {
    CHECK(tick_wall_now(event->service) < event->deadline);
    ++*(int *)fired;
}

TEST(wall_clock, one_that_was_found_due_still_fires_after_a_step_back) {
    struct host_pool pool = {0};
    int fired = 0;
    tick_service *service = MANUAL_SERVICE(.executor = host_pool_hooks(&pool));
    start_many(service, 2, (tick_spec){count_anyway, &fired, .when = NOON, .lane = 1, .flags = AT},
               0);
    CHECK_OK(tick_schedule(
        service, &(tick_spec){count_anyway, &fired, .when = NOON, .period = 10, .flags = AT},
        NULL));
    CHECK_OK(tick_set_wall_clock(service, NOON));
    CHECK_EQ(tick_poll(service, 0), 3);
    CHECK_OK(tick_set_wall_clock(service, NOON - HOUR));
    host_pool_run_all(&pool);
    CHECK_EQ(fired, 3);
    CHECK_EQ(service_stats(service).missed, 0);
    CHECK_EQ(tick_next_deadline(service), HOUR + 10);
    service_close(service);
}

WALL_TEST(a_period_keeps_its_phase_and_a_step_forward_counts_as_missed_periods) {
    const struct probe *probe = START(service, .when = NOON + 10, .period = 100, .flags = AT);
    CHECK_EQ(tick_advance(service, 50), 1);
    CHECK_EQ(step_to(service, NOON + 455), 1);
    CHECK_EQ(tick_advance(service, 55), 1);
    CHECK_FIRED(probe, NOON + 10, NOON + 110, NOON + 510);
    CHECK_EQ(probe->firings[1].missed, 3);
    CHECK_EQ(probe->firings[2].missed, 0);
}

WALL_TEST(a_step_back_repeats_no_firing) {
    const struct probe *probe = START(service, .when = NOON + 10, .period = 100, .flags = AT);
    CHECK_EQ(tick_advance(service, 150), 2);
    CHECK_EQ(step_to(service, NOON - 1000), 0);
    CHECK_EQ(tick_advance(service, 1209), 0);
    CHECK_EQ(tick_advance(service, 1), 1);
    CHECK_FIRED(probe, NOON + 10, NOON + 110, NOON + 210);
}

static void step_an_hour_back(struct probe *probe) {
    CHECK_OK(tick_set_wall_clock(probe->service, tick_wall_now(probe->service) - HOUR));
}

WALL_TEST(a_step_from_a_callback_is_followed_within_the_same_advance) {
    START(service, .when = 10, .arg = SCRIPT(.on_fire = step_an_hour_back));
    const struct probe *probe = START(service, .when = 20, .flags = TICK_WALL_CLOCK);
    CHECK_EQ(tick_advance(service, HOUR + 19), 1);
    CHECK_EQ(tick_advance(service, HOUR), 1);
    CHECK_EQ(probe->firings[0].now, NOON + 20);
}

/* ---- Many timers, against a list ---- */

static void strike_off(void *deadline, const tick_event *event) {
    CHECK_EQ(event->deadline, *(tick_ns *)deadline);
    CHECK(tick_wall_now(event->service) >= event->deadline);
    *(tick_ns *)deadline = TICK_NEVER;
}

static void check_random_steps(tick_service *service, uint64_t *random) {
    tick_ns *deadlines = NEW(tick_ns, CROWD);
    tick_timer *timers = NEW(tick_timer, CROWD);
    CHECK_OK(tick_set_wall_clock(service, NOON));
    for (int i = 0; i < CROWD; i++) {
        deadlines[i] = NOON + random_magnitude(random, 1000 * HOUR);
        CHECK_OK(tick_schedule(service,
                               &(tick_spec){strike_off, &deadlines[i], .when = deadlines[i],
                                            .flags = AT | TICK_REUSABLE},
                               &timers[i]));
    }
    for (int round = 0; round < 100; round++) {
        const tick_ns step = random_magnitude(random, 100 * HOUR);
        CHECK_OK(tick_set_wall_clock(service, tick_wall_now(service) +
                                                  (random_one_in(random, 2) ? step : -step)));
        for (int k = 0; k < CROWD / 20; k++) {
            const int64_t i = random_below(random, CROWD);
            deadlines[i] = tick_wall_now(service) + random_magnitude(random, 1000 * HOUR);
            CHECK_OK(tick_reset_at(service, timers[i], deadlines[i], 0));
        }
        CHECK((round % 2 ? tick_jump : tick_advance)(service, random_magnitude(random, HOUR)) >= 0);
        tick_ns earliest = TICK_NEVER;
        for (int i = 0; i < CROWD; i++) {
            earliest = deadlines[i] < earliest ? deadlines[i] : earliest;
        }
        CHECK(earliest > tick_wall_now(service));
        CHECK(earliest == TICK_NEVER ||
              tick_next_deadline(service) - tick_now(service) == earliest - tick_wall_now(service));
    }
}

TEST(wall_clock, a_crowd_follows_random_steps_both_ways_under_every_queue) {
    uint64_t random = SEED();
    for (int queue = 0; queue < QUEUES; queue++) {
        test_case("queue %d", queue);
        tick_service *service = MANUAL_SERVICE(.queue = queue);
        check_random_steps(service, &random);
        service_close(service);
    }
}
