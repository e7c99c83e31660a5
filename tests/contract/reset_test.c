/* tick_reset and tick_reset_at, with their conditions, and tick_is_current. */
#define EVERY_KIND
#include "tests/support/support.h"

MANUAL_TEST(reset, replaces_the_pending_firing) {
    const struct probe *earlier = START(service, .when = 50);
    const struct probe *later = START(service, .when = 50);
    const struct probe *same = START(service, .when = 50);
    CHECK_EQ(tick_advance(service, 10), 0);
    CHECK_OK(tick_reset(service, earlier->timer, 10));
    CHECK_OK(tick_reset(service, later->timer, 70));
    CHECK_OK(tick_reset_at(service, same->timer, 50, 0));
    CHECK_EQ(probe_deadline(later), 80);
    CHECK_EQ(tick_pending_count(service), 3);
    CHECK_EQ(tick_advance(service, 1000), 3);
    CHECK_FIRED(earlier, 20);
    CHECK_FIRED(later, 80);
    CHECK_FIRED(same, 50);
}

MANUAL_TEST(reset, there_and_back_again_fires_once) {
    const struct probe *probe = START(service, .when = 50, .flags = TICK_REUSABLE);
    const tick_ns deadlines[] = {20, 50, TICK_NEVER, 20, 90, 50};
    for (size_t i = 0; i < COUNT(deadlines); i++) {
        CHECK_OK(tick_reset_at(service, probe->timer, deadlines[i], 0));
        CHECK_EQ(tick_next_deadline(service), deadlines[i]);
    }
    CHECK_EQ(tick_advance(service, 1000), 1);
    CHECK_FIRED(probe, 50);
}

MANUAL_TEST(reset, to_never_saturates_and_can_be_undone) {
    const struct probe *probe = START(service, .when = 50);
    CHECK_EQ(tick_advance(service, 10), 0);
    CHECK_OK(tick_reset(service, probe->timer, TICK_NEVER - 1));
    CHECK_EQ(tick_advance(service, 90), 0);
    CHECK_EQ(probe_deadline(probe), TICK_NEVER);
    CHECK_OK(tick_reset(service, probe->timer, 5));
    CHECK_EQ(tick_advance(service, 5), 1);
}

MANUAL_TEST(reset, restarts_the_period_from_the_new_deadline) {
    const struct probe *probe = START(service, .when = 10, .period = 10);
    CHECK_EQ(tick_advance(service, 12), 1);
    CHECK_OK(tick_reset(service, probe->timer, 15));
    CHECK_EQ(tick_advance(service, 30), 2);
    CHECK_FIRED(probe, 10, 27, 37);
}

MANUAL_TEST(reset, conditions_accept_and_refuse) {
    const struct {
        tick_ns from, to;
        unsigned conditions;
        bool accepted;
    } cases[] = {
        {50, 60, TICK_IF_PENDING, true},
        {50, 49, TICK_IF_EARLIER, true},
        {50, 50, TICK_IF_EARLIER, false},
        {50, 51, TICK_IF_EARLIER, false},
        {50, 49, TICK_IF_LATER, false},
        {50, 50, TICK_IF_LATER, false},
        {50, 51, TICK_IF_LATER, true},
        {50, 49, TICK_IF_PENDING | TICK_IF_EARLIER, true},
        {50, 49, TICK_IF_PENDING | TICK_IF_LATER, false},
        {TICK_NEVER, 50, TICK_IF_EARLIER, true},
        {TICK_NEVER, TICK_NEVER, TICK_IF_LATER, false},
        {NOT_PENDING, 50, TICK_IF_PENDING, false},
        {NOT_PENDING, 50, TICK_IF_EARLIER, true},
        {NOT_PENDING, 50, TICK_IF_LATER, true},
        {NOT_PENDING, -50, TICK_IF_LATER, true},
        {NOT_PENDING, 50, TICK_IF_PENDING | TICK_IF_EARLIER, false},
        {NOT_PENDING, 50, TICK_IF_PENDING | TICK_IF_LATER, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("case %d", (int)i);
        const struct probe *probe = START(service, .flags = TICK_DISARMED);
        if (cases[i].from != NOT_PENDING) {
            CHECK_OK(tick_reset_at(service, probe->timer, cases[i].from, 0));
        }
        CHECK_EQ(tick_reset_at(service, probe->timer, cases[i].to, cases[i].conditions),
                 cases[i].accepted ? 0 : -EALREADY);
        CHECK_EQ(probe_deadline(probe), cases[i].accepted ? cases[i].to : cases[i].from);
    }
}

MANUAL_TEST(reset, conditions_compare_deadlines_before_jitter) {
    const struct probe *probe = START(service, .when = 100, .jitter = HOUR);
    const tick_ns jittered = probe_deadline(probe);
    CHECK(jittered > 101);
    CHECK_EQ(tick_reset_at(service, probe->timer, 101, TICK_IF_EARLIER), -EALREADY);
    CHECK_EQ(probe_deadline(probe), jittered);
    CHECK_OK(tick_reset_at(service, probe->timer, 101, TICK_IF_LATER));
    CHECK_OK(tick_reset_at(service, probe->timer, 100, TICK_IF_EARLIER));
}

TEST(reset, a_move_to_later_touches_only_the_timer) {
    struct host_alarm alarm = {0};
    struct ledger ledger = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .allocator = ledger_hooks(&ledger));
    const struct probe *probe = START(service, .when = 1);
    const int64_t allocations = ledger.calls;
    for (tick_ns deadline = 2; deadline <= 100000; deadline++) {
        CHECK_OK(tick_reset_at(service, probe->timer, deadline, 0));
    }
    CHECK_EQ(ledger.calls, allocations);
    CHECK_EQ(alarm.sets, 1);
    service_close(service);
}

TEST(reset, moves_a_firing_that_is_already_queued) {
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
    const struct probe *probe = START(service, .when = 10);
    alarm.now = 10;
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK_OK(tick_reset_at(service, probe->timer, 30, TICK_IF_PENDING));
    CHECK(host_pool_run_one(&pool));
    CHECK_EQ(probe->started, 0);
    CHECK(alarm.setting <= 30);
    alarm.now = 30;
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK(host_pool_run_one(&pool));
    CHECK_FIRED(probe, 30);
    service_close(service);
}

RIG_TEST(reset, during_a_run_gives_one_more_run_and_no_overlap, ALL, MANY_THREADS) {
    struct probe *probe = START(service, .flags = TICK_REUSABLE, .arg = HELD);
    AWAIT(probe->started);
    const tick_ns deadline = tick_now(service);
    CHECK_OK(tick_reset_at(service, probe->timer, deadline, 0));
    os_sleep(A_WHILE / 4);
    CHECK_EQ(probe_deadline(probe), deadline);
    latch_open(&probe->gate);
    AWAIT(probe->finished == 2);
    CHECK_EQ(probe_deadline(probe), NOT_PENDING);
    CHECK_EQ(probe->firings[1].deadline, deadline);
    CHECK(!probe->firings[0].current && probe->firings[1].current);
}

static void rearm_the_first_time(struct probe *probe) {
    if (probe->started == 1) {
        CHECK_EQ(tick_reset_at(probe->service, probe->timer, 40, 0), 0);
    }
}

MANUAL_TEST(reset, during_a_run_the_last_arming_wins) {
    struct probe *probe = START(service, .when = 10, .flags = TICK_REUSABLE,
                                .arg = SCRIPT(.on_fire = rearm_the_first_time));
    probe_enter(probe, 100);
    CHECK_OK(tick_reset_at(service, probe->timer, 70, 0));
    CHECK_OK(tick_reset_at(service, probe->timer, 20, 0));
    CHECK_EQ(probe_leave(probe), 2);
    CHECK_FIRED(probe, 10, 40);
}

MANUAL_TEST(reset, only_its_own_callback_can_rearm_a_running_one_shot) {
    struct probe *probe =
        START(service, .when = 10, .arg = SCRIPT(.on_fire = rearm_the_first_time));
    probe_enter(probe, 100);
    CHECK_EQ(tick_reset(service, probe->timer, 5), -ENOENT);
    CHECK_EQ(probe_leave(probe), 2);
    CHECK_FIRED(probe, 10, 40);
    CHECK_ENDED(probe, TICK_END_FIRED, 2);
    CHECK(!probe->firings[0].current && probe->firings[1].current);
}

static void rearm_then_hold(struct probe *probe) {
    rearm_the_first_time(probe);
    latch_wait(&probe->gate);
}

SERVICE_TEST(reset, anyone_can_move_a_running_one_shot_that_rearmed_itself, .workers = 1) {
    struct probe *probe = START(service, .arg = SCRIPT(.on_fire = rearm_then_hold));
    AWAIT(probe->started && probe_deadline(probe) == 40);
    CHECK_OK(tick_reset_at(service, probe->timer, 50, TICK_IF_PENDING));
    latch_open(&probe->gate);
    AWAIT(probe_ended(probe));
    CHECK_ENDED(probe, TICK_END_FIRED, 2);
    CHECK_EQ(probe->firings[1].deadline, 50);
}

static void fail_to_rearm_from_the_release(struct probe *probe) {
    CHECK_EQ(tick_reset(probe->service, probe->timer, 1), -ENOENT);
}

MANUAL_TEST(reset, a_release_cannot_revive_its_timer) {
    START(service, .when = 10, .arg = SCRIPT(.on_release = fail_to_rearm_from_the_release));
    CHECK_EQ(tick_advance(service, 100), 1);
}

MANUAL_TEST(reset, a_firing_stays_current_through_calls_that_do_not_rearm) {
    struct probe *probe = START(service, .when = 10, .period = 100);
    probe_enter(probe, 10);
    CHECK_EQ(tick_reset_at(service, probe->timer, 500, TICK_IF_EARLIER), -EALREADY);
    CHECK_OK(tick_set_period(service, probe->timer, 50));
    CHECK_EQ(probe_leave(probe), 1);
    CHECK(probe->firings[0].current);
}

MANUAL_TEST(reset, to_the_same_deadline_still_outdates_the_running_firing) {
    struct probe *probe = START(service, .when = 10, .period = 100);
    probe_enter(probe, 10);
    CHECK_OK(tick_reset_at(service, probe->timer, 110, 0));
    CHECK_EQ(probe_leave(probe), 1);
    CHECK(!probe->firings[0].current);
}

RIG_TEST(reset, to_earlier_wakes_a_service_that_sleeps_toward_the_old_deadline, ALL, ALL) {
    const struct probe *probe = START(service, .when = HOUR);
    os_sleep(TICK_MS(1));
    CHECK_OK(tick_reset(service, probe->timer, TICK_US(100)));
    AWAIT(probe_ended(probe));
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
}
