/* TICK_DRIVER_ALARM: when the host's alarm is set, and for what. */
#define EVERY_KIND
#include "tests/support/support.h"

/* Makes the alarm go off at `now`, and returns what tick_poll does. */
static int ring(tick_service *service, struct host_alarm *alarm, tick_ns now) {
    alarm->now = now;
    return tick_poll(service, 0);
}

ALARM_TEST(alarm, is_set_only_for_a_new_earliest_deadline_and_is_left_off) {
    const struct probe *a = START(service, .when = TICK_S(5));
    const struct probe *b = START(service, .when = TICK_S(2));
    const struct probe *c = START(service, .when = TICK_S(9));
    CHECK_EQ(alarm->sets, 2);
    CHECK(tick_cancel(service, c->timer));
    CHECK_EQ(alarm->sets, 2);
    CHECK_EQ(ring(service, alarm, alarm->setting), 1);
    CHECK_EQ(b->firings[0].now, TICK_S(2));
    CHECK_EQ(ring(service, alarm, alarm->setting), 1);
    CHECK_EQ(a->firings[0].now, TICK_S(5));
    CHECK_EQ(alarm->setting, TICK_NEVER);
    CHECK_EQ(alarm->sets, 4);
}

ALARM_TEST(alarm, is_left_alone_by_timers_that_cannot_come_first) {
    START(service, .flags = TICK_DISARMED);
    START(service, .when = TICK_NEVER);
    CHECK_EQ(alarm->sets, 0);
    start_many(service, 5 * CROWD, (tick_spec){.callback = never_fires, .when = HOUR}, 0);
    CHECK_EQ(alarm->sets, 1);
    CHECK_EQ(alarm->setting, HOUR);
}

ALARM_TEST(alarm, that_goes_off_early_is_set_again) {
    const struct probe *probe = START(service, .when = 100);
    alarm->setting = TICK_NEVER;
    CHECK_EQ(ring(service, alarm, 99), 0);
    CHECK_EQ(alarm->setting, 100);
    CHECK_EQ(ring(service, alarm, 100), 1);
    CHECK_FIRED(probe, 100);
}

ALARM_TEST(alarm, that_goes_off_late_fires_everything_due_in_order) {
    const struct probe *third = START(service, .when = 30);
    const struct probe *first = START(service, .when = 10);
    const struct probe *second = START(service, .when = 20);
    START(service, .when = HOUR + 1);
    CHECK_EQ(ring(service, alarm, HOUR), 3);
    CHECK(first->firings[0].order < second->firings[0].order);
    CHECK(second->firings[0].order < third->firings[0].order);
    CHECK_EQ(alarm->setting, HOUR + 1);
}

ALARM_TEST(alarm, follows_a_reset_to_earlier) {
    const struct probe *probe = START(service, .when = 100);
    CHECK_OK(tick_reset(service, probe->timer, 40));
    CHECK_EQ(alarm->setting, 40);
}

ALARM_TEST(alarm, a_poll_sets_it_for_a_deadline_that_is_still_pending) {
    const struct probe *cancelled = START(service, .when = 20);
    const struct probe *moved = START(service, .when = 30);
    START(service, .when = 10);
    START(service, .when = 50);
    CHECK(tick_cancel(service, cancelled->timer));
    CHECK_OK(tick_reset(service, moved->timer, 40));
    CHECK_EQ(ring(service, alarm, 10), 1);
    CHECK_EQ(alarm->setting, 40);
}

TEST(alarm, with_thousands_of_timers_may_be_early_but_is_never_late) {
    const tick_ns gap = TICK_MS(70) + 1;
    for (int queue = 0; queue < QUEUES; queue++) {
        test_case("queue %d", queue);
        struct host_alarm alarm = {0};
        atomic_int fired = 0;
        tick_service *service = ALARM_SERVICE(&alarm, .queue = queue);
        const tick_spec spec = {.callback = count_firing, .arg = &fired, .when = gap};
        start_many(service, 2 * CROWD, spec, gap);
        for (int rings = 0; fired < 2 * CROWD; rings++) {
            CHECK(rings < 3 * 2 * CROWD);
            CHECK(alarm.setting <= (fired + 1) * gap);
            CHECK(tick_next_deadline(service) <= (fired + 1) * gap);
            CHECK_BETWEEN(ring(service, &alarm, alarm.setting), 0, 1);
        }
        CHECK_EQ(alarm.setting, TICK_NEVER);
        service_close(service);
    }
}

TEST(alarm, the_clock_of_the_host_may_start_anywhere) {
    const tick_ns origins[] = {INT64_MIN, -HOUR, 2 * CENTURY};
    for (size_t i = 0; i < COUNT(origins); i++) {
        test_case("origin %d", (int)i);
        struct host_alarm alarm = {.now = origins[i]};
        tick_service *service = ALARM_SERVICE(&alarm);
        CHECK_EQ(tick_now(service), origins[i]);
        CHECK_EQ(tick_deadline(service, TICK_NEVER), TICK_NEVER);
        start_many(service, CROWD, (tick_spec){.callback = do_nothing, .when = TICK_S(2)},
                   TICK_S(2));
        CHECK_EQ(ring(service, &alarm, origins[i] + TICK_S(CROWD) - 1), CROWD / 2 - 1);
        CHECK_EQ(ring(service, &alarm, origins[i] + TICK_S(2 * CROWD)), CROWD / 2 + 1);
        service_close(service);
    }
}

TEST(alarm, is_set_by_the_thread_that_ran_a_repeating_callback) {
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
    START(service, .when = 10, .period = 10);
    CHECK_EQ(ring(service, &alarm, 10), 1);
    CHECK(host_pool_run_one(&pool));
    CHECK_EQ(alarm.setting, 20);
    service_close(service);
}

struct descent {
    tick_service *service;
    _Atomic tick_ns deadline;
};

static int arm_ever_earlier(void *arg) {
    struct descent *descent = arg;
    for (int i = 0; i < CROWD; i++) {
        CHECK_OK(tick_at(descent->service, --descent->deadline, never_fires, NULL, NULL));
    }
    return 0;
}

/* The alarm itself checks for overlap. */
ALARM_TEST(alarm, set_from_many_threads_never_overlaps_and_ends_on_the_earliest) {
    struct descent descent = {service, HOUR};
    run_on_threads(4, arm_ever_earlier, &descent);
    CHECK_EQ(alarm->setting, HOUR - 4 * CROWD);
}

TEST(alarm, stop_and_destroy_leave_it_as_it_is) {
    struct host_alarm alarm = {0};
    tick_service *service = ALARM_SERVICE(&alarm);
    START(service, .when = 10);
    CHECK_OK(tick_service_stop(service, 0));
    service_close(service);
    CHECK_EQ(alarm.sets, 1);
    CHECK_EQ(alarm.setting, 10);
}
