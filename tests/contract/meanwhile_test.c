/* What is promised to a call while another call, or a callback, is part of the way through. */
#define EVERY_KIND
#include "tests/support/support.h"

static int stop_without_limit(void *service) {
    return tick_service_stop(service, TICK_NEVER);
}

TEST(meanwhile, stop_waits_for_whichever_running_callback_returns_last) {
    for (int last = 0; last < 2; last++) {
        tick_service *service = SERVICE(.workers = 2);
        struct probe *pair[] = {START(service, .arg = HELD), START(service, .arg = HELD)};
        AWAIT(pair[0]->started && pair[1]->started);
        struct task stop;
        task_start(&stop, stop_without_limit, service);
        os_sleep(A_WHILE);
        latch_open(&pair[!last]->gate);
        AWAIT(probe_ended(pair[!last]));
        os_sleep(A_WHILE);
        CHECK(!stop.done);
        latch_open(&pair[last]->gate);
        CHECK_OK(task_join(&stop));
        CHECK_ENDED(pair[last], TICK_END_FIRED, 1);
        service_close(service);
    }
}

TEST(meanwhile, a_blocked_callback_holds_up_none_of_those_found_due_with_it) {
    for (int others = 1; others <= 3; others++) {
        test_case("%d others", others);
        tick_service *service = MANUAL_SERVICE(.workers = 2);
        atomic_int fired = 0;
        struct probe *blocked = START(service, .when = 1);
        start_many(service, others, (tick_spec){count_firing, &fired, .when = 1}, 0);
        probe_enter(blocked, 1);
        AWAIT(fired == others);
        CHECK_EQ(probe_leave(blocked), others + 1);
        service_close(service);
    }
}

/* Goes off, on another thread, before `set` has returned. */
struct eager_alarm {
    tick_service *service;
    bool eager;
    struct task poll;
};

static int poll_all(void *service) {
    return tick_poll(service, 0);
}

static tick_ns stopped_clock(void *context) {
    (void)context;
    return 1;
}

static void eager_alarm_set(void *context, tick_ns deadline) {
    struct eager_alarm *alarm = context;
    if (alarm->eager && deadline != TICK_NEVER) {
        alarm->eager = false;
        task_start(&alarm->poll, poll_all, alarm->service);
        os_sleep(A_WHILE);
    }
}

TEST(meanwhile, an_alarm_that_goes_off_as_a_poll_sets_it_is_not_turned_away) {
    struct eager_alarm alarm = {0};
    atomic_int fired = 0;
    alarm.service =
        SERVICE(.driver = TICK_DRIVER_ALARM, .alarm = {stopped_clock, eager_alarm_set, &alarm});
    start_many(alarm.service, 2, (tick_spec){count_firing, &fired, .when = 0}, 0);
    alarm.eager = true;
    CHECK_EQ(tick_poll(alarm.service, 1), 1);
    CHECK_EQ(task_join(&alarm.poll), 1);
    CHECK_EQ(fired, 2);
    service_close(alarm.service);
}

/* So many that arming them sets off the service's maintenance. */
enum { FLOOD = 4 * CROWD };

static void start_a_flood(void *fired, const tick_event *event) {
    start_many(event->service, FLOOD, (tick_spec){count_firing, fired, .when = 0}, 0);
}

ALARM_TEST(meanwhile, timers_armed_during_a_poll_wait_for_the_next_however_many) {
    atomic_int fired = 0;
    alarm->now = 1;
    CHECK_OK(tick_after(service, 0, start_a_flood, &fired, NULL));
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK_EQ(fired, 0);
    CHECK_EQ(tick_poll(service, 0), FLOOD);
}
