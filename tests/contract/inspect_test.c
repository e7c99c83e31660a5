/* tick_inspect. */
#include <string.h>

#include "tests/support/support.h"

enum { GARBAGE = 0xa5 };

static tick_info inspect(const tick_service *service, tick_timer timer) {
    tick_info info;
    memset(&info, GARBAGE, sizeof info);
    CHECK_OK(tick_inspect(service, timer, &info));
    CHECK_EQ(info.timer.id, timer.id);
    for (size_t i = 0; i < COUNT(info.reserved); i++) {
        CHECK_EQ(info.reserved[i], 0);
    }
    for (size_t i = 0; i < COUNT(info.spec.reserved); i++) {
        CHECK_EQ(info.spec.reserved[i], 0);
    }
    return info;
}

static void check_same(const tick_spec *actual, const tick_spec *expected) {
    CHECK(actual->callback == expected->callback);
    CHECK(actual->arg == expected->arg);
    CHECK(actual->release == expected->release);
    CHECK_EQ(actual->when, expected->when);
    CHECK_EQ(actual->period, expected->period);
    CHECK_EQ(actual->jitter, expected->jitter);
    CHECK_EQ(actual->leeway, expected->leeway);
    CHECK_EQ(actual->lane, expected->lane);
    CHECK_EQ(actual->flags, expected->flags);
    CHECK_EQ(actual->parent.id, expected->parent.id);
}

static void check_is_idle(tick_info info) {
    CHECK(!info.pending);
    CHECK_EQ(info.deadline, TICK_NEVER);
    CHECK_EQ(info.spec.when, 0);
    CHECK_EQ(info.spec.flags & (TICK_DISARMED | TICK_ABSOLUTE), TICK_DISARMED);
}

static void check_describes_every_setting(tick_service *service) {
    atomic_int *ends = NEW(atomic_int, 1);
    const tick_timer parent = probe_group(service, NULL)->timer;
    const tick_spec specs[] = {
        {do_nothing, .arg = NULL},
        {never_fires, ends, .release = count_end},
        {never_fires, ends, count_end, .period = 2, .jitter = HOUR, .leeway = TICK_MS(4),
         .lane = UINT64_MAX, .parent = parent},
        {never_fires, .flags = TICK_REUSABLE},
        {never_fires, .period = 1, .flags = TICK_FIXED_DELAY},
        {never_fires, .flags = TICK_CATCH_UP},
        {never_fires, .flags = TICK_DIRECT},
        {never_fires, .flags = TICK_URGENT, .parent = parent},
        {never_fires, .flags = TICK_WALL_CLOCK | TICK_DIRECT},
        {never_fires, .flags = TICK_GROUP},
        {NULL, ends, count_end, .flags = TICK_GROUP, .parent = parent},
        {NULL, .lane = 1, .flags = TICK_GROUP},
    };
    for (size_t i = 0; i < COUNT(specs); i++) {
        tick_spec spec = specs[i];
        spec.when = 2 * CENTURY + 1;
        spec.flags |= TICK_ABSOLUTE;
        const tick_timer timer = start_many(service, 1, spec, 0)[0];
        const tick_info info = inspect(service, timer);
        tick_ns deadline = 0;
        check_same(&info.spec, &spec);
        CHECK(info.pending && !info.running && tick_is_pending(service, timer, &deadline));
        CHECK_EQ(info.deadline, deadline);
        CHECK_BETWEEN(info.deadline, spec.when, spec.when + spec.jitter);
    }
}

TEST(inspect, describes_every_setting) {
    rig_each(ALL, ONLY(VENUE_NO_WORKERS) | ONLY(VENUE_WORKERS), check_describes_every_setting);
}

MANUAL_TEST(inspect, follows_resets_repeats_and_changes_of_period) {
    tick_timer timer;
    CHECK_EQ(tick_advance(service, 100), 0);
    CHECK_OK(tick_after(service, 10, do_nothing, service, &timer));
    tick_spec expected = {do_nothing, service, .when = 110, .flags = TICK_ABSOLUTE};
    const tick_info first = inspect(service, timer);
    check_same(&first.spec, &expected);
    CHECK_OK(tick_reset(service, timer, 20));
    CHECK_OK(tick_set_period(service, timer, 7));
    CHECK_EQ(tick_advance(service, 20), 1);
    expected.when = 127;
    expected.period = 7;
    const tick_info second = inspect(service, timer);
    check_same(&second.spec, &expected);
    CHECK_OK(tick_set_period(service, timer, 0));
    CHECK_EQ(inspect(service, timer).spec.period, 0);
}

MANUAL_TEST(inspect, an_idle_timer_is_disarmed) {
    const struct probe *probes[] = {
        probe_group(service, NULL),
        START(service, .when = 5, .flags = TICK_DISARMED | TICK_ABSOLUTE),
        START(service, .when = 5, .flags = TICK_REUSABLE),
        START(service, .when = 9, .period = 9, .flags = TICK_REUSABLE)};
    CHECK_EQ(tick_advance(service, 5), 1);
    CHECK(tick_disarm(service, probes[3]->timer));
    for (size_t i = 0; i < COUNT(probes); i++) {
        check_is_idle(inspect(service, probes[i]->timer));
        CHECK(!inspect(service, probes[i]->timer).running);
    }
    CHECK_EQ(inspect(service, probes[3]->timer).spec.period, 9);
}

MANUAL_TEST(inspect, a_running_one_shot_is_not_pending) {
    struct probe *probe = START(service, .when = 10);
    probe_enter(probe, 10);
    check_is_idle(inspect(service, probe->timer));
    CHECK(inspect(service, probe->timer).running);
    CHECK_EQ(probe_leave(probe), 1);
    CHECK(probe->firings[0].current);
}

MANUAL_TEST(inspect, a_running_repeat_is_pending_for_its_next_deadline_if_it_has_one) {
    for (int is_fixed = 0; is_fixed <= 1; is_fixed++) {
        struct probe *probe =
            START(service, .period = 10, .flags = is_fixed ? TICK_FIXED_DELAY : 0);
        probe_enter(probe, 0);
        const tick_info info = inspect(service, probe->timer);
        CHECK(info.pending && info.running && (info.spec.flags & TICK_ABSOLUTE));
        CHECK_EQ(info.spec.when, is_fixed ? TICK_NEVER : 10);
        CHECK_EQ(info.deadline, info.spec.when);
        CHECK_EQ(probe_leave(probe), 1);
        CHECK_EQ(inspect(service, probe->timer).spec.when, 10);
    }
}

TEST(inspect, a_post_reads_as_a_timer_for_the_time_of_the_call) {
    struct host_alarm alarm = {.now = 100};
    tick_service *service = ALARM_SERVICE(&alarm, .workers = 1);
    struct probe *blocker = START(service, .lane = 1, .flags = TICK_POSTED, .arg = HELD);
    AWAIT(blocker->started);
    CHECK_EQ(inspect(service, blocker->timer).spec.flags & TICK_POSTED, 0);
    for (uint64_t lane = 0; lane <= 1; lane++) {
        tick_timer timer;
        CHECK_OK(tick_post(service, lane, do_nothing, &alarm, &timer));
        const tick_info info = inspect(service, timer);
        check_same(&info.spec, &(tick_spec){do_nothing, &alarm, .when = 100, .lane = lane,
                                            .flags = TICK_ABSOLUTE});
    }
    latch_open(&blocker->gate);
    service_close(service);
}

static void check_has_ended(struct probe *probe) {
    tick_info info = {.deadline = 42};
    CHECK_EQ(tick_inspect(probe->service, probe->timer, &info), -ENOENT);
    CHECK_EQ(info.deadline, 42);
}

MANUAL_TEST(inspect, a_timer_that_has_ended_is_not_found_even_while_it_runs) {
    struct probe *fired = START(service, .arg = SCRIPT(.on_release = check_has_ended));
    struct probe *cancelled = START(service, .when = 1, .period = 1);
    struct probe *stopped =
        START(service, .when = HOUR, .arg = SCRIPT(.on_release = check_has_ended));
    probe_enter(cancelled, 1);
    CHECK(!tick_cancel(service, cancelled->timer));
    check_has_ended(cancelled);
    CHECK_EQ(probe_leave(cancelled), 2);
    check_has_ended(fired);
    check_has_ended(&(struct probe){.service = service});
    check_has_ended(&(struct probe){.service = service, .timer = {UINT64_MAX}});
    CHECK_OK(tick_service_stop(service, 0));
    check_has_ended(stopped);
}

static void note_the_deadline(void *deadline, const tick_event *event) {
    *(tick_ns *)deadline = event->deadline;
}

MANUAL_TEST(inspect, a_copy_moves_a_timer_to_another_service_without_adding_jitter_twice) {
    enum { TIMERS = 50 };
    tick_service *other = MANUAL_SERVICE();
    const tick_timer parents[] = {probe_group(service, NULL)->timer,
                                  probe_group(other, NULL)->timer};
    tick_ns fired_at[TIMERS] = {0};
    for (int i = 0; i < TIMERS; i++) {
        const tick_spec spec = {note_the_deadline, &fired_at[i], .when = 100, .jitter = 100,
                                .parent = parents[0]};
        tick_info info = inspect(service, start_many(service, 1, spec, 0)[0]);
        CHECK(tick_cancel(service, info.timer));
        info.spec.parent = parents[1];
        CHECK_OK(tick_schedule(other, &info.spec, NULL));
    }
    CHECK_EQ(tick_advance(service, HOUR), 0);
    CHECK_EQ(tick_advance(other, HOUR), TIMERS);
    for (int i = 0; i < TIMERS; i++) {
        CHECK_BETWEEN(fired_at[i], 100, 200);
    }
    service_close(other);
}

struct mover {
    const struct probe *probe;
    atomic_bool over;
};

static int keep_moving(void *arg) {
    const struct mover *mover = arg;
    for (int64_t i = 0; !mover->over; i++) {
        CHECK_OK(tick_reset_at(mover->probe->service, mover->probe->timer, HOUR * (1 + i % 2), 0));
        CHECK(i % 3 || tick_disarm(mover->probe->service, mover->probe->timer));
    }
    return 0;
}

MANUAL_TEST(inspect, what_it_reports_is_of_one_instant) {
    struct mover mover = {.probe = START(service, .jitter = 100, .flags = TICK_DISARMED)};
    struct task task;
    task_start(&task, keep_moving, &mover);
    REPEAT_FOR(2 * A_WHILE) {
        const tick_info info = inspect(service, mover.probe->timer);
        if (info.pending) {
            CHECK(info.spec.when == HOUR || info.spec.when == 2 * HOUR);
            CHECK_BETWEEN(info.deadline, info.spec.when, info.spec.when + 100);
        } else {
            check_is_idle(info);
        }
    }
    mover.over = true;
    task_join(&task);
}
