/* TICK_POLLING_WORKERS. The rigs run the rest of the contract on it too. */
#include "tests/support/support.h"

#define POLLING_TEST(name)                                                                         \
    static void name(tick_service *service, struct host_alarm *alarm);                             \
    TEST(polling_workers, name) {                                                                  \
        struct host_alarm alarm = {0};                                                             \
        tick_service *service = ALARM_SERVICE(&alarm, .workers = TICK_POLLING_WORKERS);            \
        name(service, &alarm);                                                                     \
        service_close(service);                                                                    \
    }                                                                                              \
    static void name(tick_service *service, struct host_alarm *alarm)

static int poll_all(void *service) {
    return tick_poll(service, 0);
}

TEST(polling_workers, need_a_driver_that_is_polled) {
    const tick_driver others[] = {TICK_DRIVER_DEFAULT, TICK_DRIVER_TIMERFD, TICK_DRIVER_MANUAL};
    for (size_t i = 0; i < COUNT(others); i++) {
        tick_service *service = NULL;
        const tick_config config = {.workers = TICK_POLLING_WORKERS, .driver = others[i]};
        CHECK_EQ(tick_service_create(&config, &service), -EINVAL);
    }
}

POLLING_TEST(count_the_callbacks_that_they_ran_and_keep_to_a_limit) {
    atomic_int count = 0;
    START(service, .when = 7);
    start_many(service, 5, (tick_spec){count_firing, &count, .flags = TICK_POSTED}, 0);
    start_many(service, 2, (tick_spec){count_firing, &count, .flags = TICK_DIRECT}, 0);
    tick_cancel(service, START(service, .when = 0)->timer);
    CHECK_EQ(count, 0);
    CHECK_EQ(tick_poll(service, 3), 3);
    CHECK_EQ(count, 3);
    CHECK_EQ(alarm->setting, 0);
    CHECK_EQ(tick_next_deadline(service), 0);
    CHECK_EQ(tick_poll(service, 0), 4);
    CHECK_EQ(alarm->setting, 7);
    CHECK_EQ(tick_poll(service, 0), 0);
}

POLLING_TEST(one_that_is_blocked_holds_up_only_its_lane) {
    struct probe *held = START(service, .lane = 1, .arg = HELD);
    const struct probe *behind = START(service, .lane = 1);
    const struct probe *other = START(service, .lane = 2);
    const struct probe *later = START(service, .when = 5);
    struct task blocked;
    task_start(&blocked, poll_all, service);
    AWAIT(held->started);
    CHECK_EQ(alarm->setting, 0);
    CHECK_EQ(poll_all(service), 1);
    CHECK(other->finished && !behind->started);
    CHECK_EQ(alarm->setting, 5);
    alarm->now = 5;
    CHECK_EQ(poll_all(service), 1);
    CHECK(later->finished);
    CHECK_EQ(alarm->setting, TICK_NEVER);
    latch_open(&held->gate);
    CHECK_EQ(task_join(&blocked), 2);
    CHECK(behind->finished);
}

POLLING_TEST(a_lane_that_is_left_with_work_sets_the_alarm) {
    START(service, .lane = 1);
    START(service, .lane = 1);
    CHECK_EQ(tick_poll(service, 1), 1);
    CHECK_EQ(alarm->setting, 0);
    CHECK_EQ(tick_poll(service, 1), 1);
    CHECK_EQ(alarm->setting, TICK_NEVER);
}

POLLING_TEST(lanes_take_turns_and_urgent_timers_go_first) {
    start_many(service, 100, (tick_spec){do_nothing, .lane = 1}, 0);
    const struct probe *light = START(service, .lane = 2);
    const struct probe *urgent = START(service, .flags = TICK_URGENT);
    (void)alarm;
    CHECK_EQ(tick_poll(service, 1), 1);
    CHECK(urgent->finished);
    CHECK_EQ(tick_poll(service, 2), 2);
    CHECK(light->finished);
}

static void poll_from_inside(struct probe *probe) {
    CHECK_EQ(poll_all(probe->service), -EBUSY);
    probe_rearm(probe);
}

static void run_a_nested_loop(struct probe *probe) {
    struct host_alarm *alarm = probe->script.context;
    alarm->now = alarm->setting;
    alarm->setting = TICK_NEVER;
    CHECK_EQ(poll_all(probe->service), -EBUSY);
}

POLLING_TEST(an_alarm_that_goes_off_in_a_nested_loop_is_set_again) {
    START(service, .arg = SCRIPT(.on_fire = run_a_nested_loop, .context = alarm));
    START(service, .when = 5);
    CHECK_EQ(poll_all(service), 1);
    CHECK_EQ(alarm->setting, 5);
}

POLLING_TEST(a_direct_timer_does_not_use_up_every_limit) {
    START(service, .period = 1, .flags = TICK_DIRECT);
    const struct probe *other = START(service, .when = 2);
    for (alarm->now = 0; alarm->now < 5; alarm->now++) {
        CHECK_EQ(tick_poll(service, 1), 1);
    }
    CHECK(other->finished);
}

POLLING_TEST(a_poll_inside_a_callback_is_refused_and_a_rearming_waits_for_the_next) {
    START(service, .arg = SCRIPT(.on_fire = poll_from_inside));
    CHECK_EQ(poll_all(service), 1);
    CHECK_EQ(alarm->setting, 0);
    CHECK_EQ(poll_all(service), 1);
}

POLLING_TEST(one_that_ends_its_thread_leaves_its_lane_to_the_others) {
    START(service, .lane = 1, .arg = SCRIPT(.on_fire = probe_exit_thread));
    START(service, .lane = 1);
    run_on_threads(1, poll_all, service);
    CHECK_EQ(alarm->setting, 0);
    CHECK_EQ(poll_all(service), 1);
}

POLLING_TEST(a_stop_needs_no_further_poll) {
    start_many(service, 100, (tick_spec){do_nothing, .lane = 1}, 0);
    (void)alarm;
    CHECK_EQ(tick_poll(service, 1), 1);
    CHECK_OK(tick_service_stop(service, 0));
    CHECK_EQ(service_stats(service).backlog, 0);
    CHECK_EQ(poll_all(service), 0);
}
