/* Driving a service that has no tick thread: tick_poll, tick_advance and tick_jump. */
#define EVERY_KIND
#include "tests/support/support.h"

ALARM_TEST(poll, hands_out_no_more_than_the_limit_and_asks_to_be_called_again) {
    probes_need_releases();
    const struct probe *probes[5];
    for (size_t i = 0; i < COUNT(probes); i++) {
        probes[i] = START(service, .when = 10);
    }
    alarm->now = 10;
    CHECK(tick_cancel(service, probes[0]->timer));
    alarm->setting = TICK_NEVER;
    CHECK_EQ(tick_poll(service, 3), 3);
    CHECK(probes[3]->released && !probes[4]->started);
    CHECK(alarm->setting <= 10 && tick_next_deadline(service) <= 10);
    CHECK_EQ(tick_poll(service, SIZE_MAX), 1);
    CHECK_EQ(probes[4]->firings[0].thread, thread_number());
    CHECK_EQ(tick_next_deadline(service), TICK_NEVER);
}

ALARM_TEST(poll, returns_although_a_callback_rearms_itself_for_ever) {
    const struct probe *greedy = START(service, .arg = SCRIPT(.on_fire = probe_rearm));
    const struct probe *other = START(service, .when = 5);
    for (int polls = 1; polls <= 10; polls++) {
        alarm->now = polls;
        CHECK_EQ(tick_poll(service, 0), polls == 5 ? 2 : 1);
        CHECK_EQ(greedy->finished, polls);
        CHECK(alarm->setting <= polls);
    }
    CHECK_FIRED(other, 5);
}

static void arm_in_the_past(struct probe *probe) {
    const struct probe *others = probe->script.context;
    CHECK_OK(tick_reset_at(probe->service, others->timer, -100, 0));
    /* So many that the thread cannot keep them to itself until the poll ends. */
    start_many(probe->service, CROWD,
               (tick_spec){.callback = do_nothing, .when = -100, .flags = TICK_ABSOLUTE}, 0);
    CHECK(tick_next_deadline(probe->service) <= tick_now(probe->service));
}

ALARM_TEST(poll, timers_armed_or_reset_meanwhile_wait_for_the_next_call) {
    struct probe *first = START(service, .arg = SCRIPT(.on_fire = arm_in_the_past));
    first->script.context = START(service, .when = 1);
    const struct probe *untouched = START(service, .when = 2);
    alarm->now = 10;
    CHECK_EQ(tick_poll(service, 0), 2);
    CHECK_FIRED(untouched, 2);
    CHECK_EQ(tick_poll(service, 0), CROWD + 1);
}

static void move_the_other_later(struct probe *probe) {
    const struct probe *other = probe->script.context;
    CHECK_OK(tick_reset_at(probe->service, other->timer, 5, 0));
}

ALARM_TEST(poll, a_timer_moved_later_meanwhile_waits_too_although_it_is_due) {
    struct probe *first = START(service, .arg = SCRIPT(.on_fire = move_the_other_later));
    first->script.context = START(service, .when = 1);
    alarm->now = 10;
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK(alarm->setting <= 10);
    CHECK_EQ(tick_poll(service, 0), 1);
}

TEST(poll, with_workers_it_does_not_wait_for_the_callbacks) {
    tick_service *service = ALARM_SERVICE(NEW(struct host_alarm, 1), .workers = 1);
    struct probe *probe = START(service, .arg = HELD);
    CHECK_EQ(tick_poll(service, 0), 1);
    AWAIT(probe->started);
    CHECK_EQ(tick_poll(service, 0), 0);
    CHECK(probe->firings[0].thread != thread_number());
    latch_open(&probe->gate);
    service_close(service);
}

MANUAL_TEST(poll, on_the_manual_clock_runs_what_is_due_and_leaves_the_clock) {
    START(service, .when = 0);
    START(service, .when = 1);
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK_EQ(tick_now(service), 0);
}

static void find_it_busy(struct probe *probe) {
    CHECK_EQ(tick_poll(probe->service, 0), -EBUSY);
    CHECK_EQ(tick_advance(probe->service, 1), -EBUSY);
    CHECK_EQ(tick_jump(probe->service, 1), -EBUSY);
}

TEST(poll, only_one_call_drives_at_a_time) {
    for (int workers = 0; workers <= 1; workers++) {
        tick_service *service = MANUAL_SERVICE(.workers = workers);
        struct probe *probe = START(service, .when = 5, .arg = SCRIPT(.on_fire = find_it_busy));
        probe_enter(probe, 10);
        find_it_busy(probe);
        CHECK_EQ(probe_leave(probe), 1);
        CHECK_EQ(tick_now(service), 10);
        START(service, .arg = SCRIPT(.on_fire = workers == 0 ? find_it_busy : NULL));
        CHECK_EQ(tick_poll(service, 0), 1);
        service_close(service);
    }
}

static void fail_to_move_the_clock(struct probe *probe) {
    CHECK_EQ(tick_advance(probe->service, 1), -EDEADLK);
    CHECK_EQ(tick_jump(probe->service, 1), -EDEADLK);
}

SERVICE_TEST(advance, from_a_callback_in_the_pool_would_wait_for_itself,
             .driver = TICK_DRIVER_MANUAL, .workers = 1) {
    struct probe *probe =
        START(service, .arg = SCRIPT(.hold = true, .on_fire = fail_to_move_the_clock));
    CHECK_EQ(tick_poll(service, 0), 1);
    latch_open(&probe->gate);
    AWAIT(probe_ended(probe));
    CHECK_EQ(tick_now(service), 0);
}

MANUAL_TEST(advance, the_clock_starts_at_zero_and_ignores_real_time) {
    const struct probe *probe = START(service, .when = 1);
    os_sleep(TICK_MS(1));
    CHECK_EQ(tick_now(service), 0);
    CHECK_EQ(probe->started, 0);
}

/* Each timer arms the next, a second later. */
static void pass_it_on(void *arg, const tick_event *event) {
    int *links = arg;
    CHECK_EQ(event->deadline, TICK_S(++*links));
    CHECK_EQ(tick_now(event->service), event->deadline);
    CHECK_OK(tick_after(event->service, TICK_S(1), pass_it_on, links, NULL));
}

TEST(advance, stops_the_clock_at_each_deadline_of_timers_armed_on_the_way) {
    const tick_config configs[] = {
        {.workers = 0}, {.workers = 1}, {.workers = 3}, {.executor = host_inline_executor()}};
    for (size_t i = 0; i < COUNT(configs); i++) {
        test_case("config %d", (int)i);
        int links = 0;
        tick_service *service =
            MANUAL_SERVICE(.workers = configs[i].workers, .executor = configs[i].executor);
        CHECK_OK(tick_after(service, TICK_S(1), pass_it_on, &links, NULL));
        CHECK_EQ(tick_advance(service, TICK_S(10)), 10);
        CHECK_EQ(links, 10);
        CHECK_EQ(tick_next_deadline(service), TICK_S(11));
        service_close(service);
    }
}

static void rearm_twice(struct probe *probe) {
    if (probe->started <= 2) {
        probe_rearm(probe);
    }
}

TEST(jump, moves_the_clock_in_one_step_and_runs_timers_armed_meanwhile) {
    for (int workers = 0; workers <= 2; workers++) {
        tick_service *service = MANUAL_SERVICE(.workers = workers);
        const struct probe *probe =
            START(service, .when = 10, .arg = SCRIPT(.on_fire = rearm_twice));
        CHECK_EQ(tick_jump(service, 100), 3);
        CHECK_FIRED(probe, 10, 100, 100);
        CHECK_EQ(probe->firings[0].now, 100);
        CHECK_ENDED(probe, TICK_END_FIRED, 3);
        service_close(service);
    }
}

static void cancel_the_context(struct probe *probe) {
    CHECK(probe_cancel(probe->script.context));
}

SERVICE_TEST(advance, counts_callbacks_that_ran_and_not_those_handed_out,
             .driver = TICK_DRIVER_MANUAL, .workers = 1) {
    struct probe *first = START(service, .when = 10, .arg = SCRIPT(.on_fire = cancel_the_context));
    first->script.context = START(service, .when = 10);
    CHECK_EQ(tick_advance(service, 10), 1);
}

/* In a 32-bit time_t this deadline would wrap round to now. */
TEST(poll, a_deadline_136_years_away_leaves_the_descriptor_unreadable) {
    if (driver_exists(TICK_DRIVER_POLL)) {
        tick_service *service = SERVICE(.driver = TICK_DRIVER_POLL);
        START(service, .when = TICK_S(INT64_C(1) << 32));
        CHECK_EQ(tick_poll(service, 0), 0);
        CHECK(!os_await_readable(tick_fd(service), (int)(A_WHILE / TICK_MS(1))));
        service_close(service);
    }
}
