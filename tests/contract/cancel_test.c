/* tick_cancel, tick_cancel_wait, tick_disarm, and handles that have gone stale. */
#define EVERY_KIND
#include "tests/support/support.h"

#include <stdlib.h>

static void check_acts_as_ended(tick_service *service, tick_timer timer) {
    bool prevented = true;
    CHECK(!tick_is_pending(service, timer, NULL));
    CHECK_EQ(tick_reset(service, timer, 1), -ENOENT);
    CHECK_EQ(tick_reset_at(service, timer, 1, TICK_IF_PENDING), -ENOENT);
    CHECK_EQ(tick_set_period(service, timer, 1), -ENOENT);
    CHECK(!tick_disarm(service, timer));
    CHECK(!tick_cancel(service, timer));
    CHECK_OK(tick_cancel_wait(service, timer, 0, &prevented));
    CHECK(!prevented);
}

MANUAL_TEST(cancel, prevents_a_pending_firing_and_releases_inside_the_call) {
    probes_need_releases();
    const struct probe *probe = START(service, .when = 10);
    CHECK(tick_cancel(service, probe->timer));
    CHECK_ENDED(probe, TICK_END_CANCELLED, 0);
    CHECK_EQ(probe->release_thread, thread_number());
    check_acts_as_ended(service, probe->timer);
    CHECK_EQ(tick_advance(service, 100), 0);
}

MANUAL_TEST(cancel, comes_too_late_for_a_timer_that_has_fired) {
    const struct probe *probe = START(service, .when = 10);
    CHECK_EQ(tick_advance(service, 10), 1);
    check_acts_as_ended(service, probe->timer);
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
}

MANUAL_TEST(cancel, a_zeroed_handle_acts_as_an_ended_timer) {
    check_acts_as_ended(service, (tick_timer){0});
    const struct probe *first = START(service, .when = 10);
    check_acts_as_ended(service, (tick_timer){0});
    CHECK_EQ(tick_advance(service, 10), 1);
    CHECK_ENDED(first, TICK_END_FIRED, 1);
}

MANUAL_TEST(cancel, a_made_up_handle_is_harmless) {
    uint64_t random = SEED();
    const struct probe *probe = START(service, .when = 10);
    check_acts_as_ended(service, (tick_timer){UINT64_MAX});
    for (int i = 0; i < 1000; i++) {
        check_acts_as_ended(service, (tick_timer){random_next(&random)});
    }
    CHECK_EQ(probe_deadline(probe), 10);
}

MANUAL_TEST(cancel, a_stale_handle_misses_after_millions_of_reuses) {
    atomic_int *fired = NEW(atomic_int, 1);
    tick_timer stale;
    tick_timer newer;
    CHECK_OK(tick_after(service, 1, count_firing, fired, &stale));
    CHECK_EQ(tick_advance(service, 1), 1);
    for (int i = 0; i < SCALED(5000000); i++) {
        CHECK_OK(tick_after(service, 1, never_fires, NULL, &newer));
        CHECK(newer.id != stale.id && !tick_cancel(service, stale));
        CHECK(tick_cancel(service, newer));
    }
    CHECK_OK(tick_after(service, 1, count_firing, fired, &newer));
    check_acts_as_ended(service, stale);
    CHECK_EQ(tick_advance(service, 1), 1);
    CHECK_EQ(*fired, 2);
}

static int compare_ids(const void *left, const void *right) {
    const uint64_t a = ((const tick_timer *)left)->id;
    const uint64_t b = ((const tick_timer *)right)->id;
    return (a > b) - (a < b);
}

MANUAL_TEST(cancel, an_id_is_never_reused) {
    enum { TIMERS = 100000, IN_FLIGHT = 100 };
    tick_timer *timers = NEW(tick_timer, TIMERS);
    for (int i = 0; i < TIMERS; i++) {
        CHECK_OK(tick_after(service, 1, never_fires, NULL, &timers[i]));
        CHECK(i < IN_FLIGHT || tick_cancel(service, timers[i - IN_FLIGHT]));
    }
    qsort(timers, TIMERS, sizeof *timers, compare_ids);
    for (int i = 0; i < TIMERS; i++) {
        CHECK(timers[i].id > (i > 0 ? timers[i - 1].id : 0));
    }
}

RIG_TEST(cancel, while_queued_prevents_the_callback, REAL_CLOCKS, ONLY(VENUE_ONE_WORKER)) {
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    const struct probe *queued = START(service, .when = 0);
    AWAIT(service_stats(service).backlog == 1);
    CHECK(tick_is_pending(service, queued->timer, NULL));
    CHECK(tick_cancel(service, queued->timer));
    const struct probe *behind = START(service, .when = 0);
    latch_open(&blocker->gate);
    AWAIT(probe_ended(behind));
    CHECK_ENDED(queued, TICK_END_CANCELLED, 0);
}

static void cancel_the_other(struct probe *probe) {
    const struct probe *other = probe->script.context;
    CHECK(tick_cancel(probe->service, other->timer));
    CHECK_ENDED(other, TICK_END_CANCELLED, 0);
}

MANUAL_TEST(cancel, a_callback_can_prevent_a_timer_that_is_due_with_it) {
    struct probe *first = START(service, .when = 10, .arg = SCRIPT(.on_fire = cancel_the_other));
    first->script.context = START(service, .when = 10);
    CHECK_EQ(tick_advance(service, 10), 1);
}

static void fail_to_rearm(struct probe *probe) {
    CHECK_EQ(tick_reset(probe->service, probe->timer, 0), -ENOENT);
}

MANUAL_TEST(cancel, a_running_timer_ends_for_good_and_is_released_after_its_callback) {
    probes_need_releases();
    const tick_spec kinds[] = {{.flags = 0},
                               {.flags = TICK_REUSABLE},
                               {.period = 1},
                               {.period = 1, .flags = TICK_FIXED_DELAY}};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        test_case("kind %d", (int)i);
        struct probe *probe = probe_start(service, kinds[i]);
        probe->script.on_fire = fail_to_rearm;
        probe_enter(probe, 100);
        CHECK(!tick_cancel(service, probe->timer));
        CHECK_EQ(probe_deadline(probe), NOT_PENDING);
        CHECK_EQ(probe->released, 0);
        CHECK_EQ(probe_leave(probe), 1);
        CHECK_ENDED(probe, TICK_END_CANCELLED, 1);
        CHECK_EQ(probe->release_thread, probe->firings[0].thread);
        CHECK(!probe->firings[0].current);
    }
}

MANUAL_TEST(cancel_wait, tells_whether_it_prevented_a_firing) {
    bool prevented = false;
    const struct probe *pending = START(service, .when = 10);
    const struct probe *idle = START(service, .flags = TICK_DISARMED);
    CHECK_OK(tick_cancel_wait(service, pending->timer, 0, &prevented));
    CHECK(prevented);
    CHECK_OK(tick_cancel_wait(service, idle->timer, 0, &prevented));
    CHECK(!prevented);
    CHECK_ENDED(pending, TICK_END_CANCELLED, 0);
    CHECK_ENDED(idle, TICK_END_CANCELLED, 0);
}

/* The gate stands for a lock that the caller holds and the callback wants. */
MANUAL_TEST(cancel_wait, times_out_in_real_time_and_leaves_the_timer_cancelled) {
    bool prevented = false;
    struct probe *probe = START(service, .when = 10, .period = 10);
    probe_enter(probe, 100);
    CHECK_EQ(tick_cancel_wait(service, probe->timer, 0, &prevented), -ETIMEDOUT);
    CHECK(prevented);
    const tick_ns began = os_now();
    CHECK_EQ(tick_cancel_wait(service, probe->timer, A_WHILE, &prevented), -ETIMEDOUT);
    CHECK(os_now() - began >= A_WHILE);
    CHECK(!prevented);
    CHECK_EQ(probe_leave(probe), 1);
    CHECK_ENDED(probe, TICK_END_CANCELLED, 1);
}

struct waiter {
    struct task task;
    const struct probe *probe;
    tick_ns timeout;
};

static int wait_for_the_probe(void *arg) {
    const struct waiter *waiter = arg;
    const struct probe *probe = waiter->probe;
    const int result = tick_cancel_wait(probe->service, probe->timer, waiter->timeout, NULL);
    CHECK_EQ(probe->released, 1);
    return result;
}

/* Several threads wait for the probe, and none returns before the gate opens. */
static void check_waiters_wait_for(struct probe *probe) {
    struct waiter waiters[] = {{.timeout = TICK_NEVER},
                               {.timeout = TICK_NEVER - 1},
                               {.timeout = -1},
                               {.timeout = TICK_S(INT64_C(1) << 32)}, /* 0 in a 32-bit time_t. */
                               {.timeout = PATIENCE}};
    for (size_t i = 0; i < COUNT(waiters); i++) {
        waiters[i].probe = probe;
        task_start(&waiters[i].task, wait_for_the_probe, &waiters[i]);
    }
    os_sleep(A_WHILE);
    for (size_t i = 0; i < COUNT(waiters); i++) {
        CHECK(!waiters[i].task.done);
    }
    latch_open(&probe->gate);
    for (size_t i = 0; i < COUNT(waiters); i++) {
        CHECK_OK(task_join(&waiters[i].task));
    }
}

SERVICE_TEST(cancel_wait, waits_for_the_callback, .workers = 1) {
    probes_need_releases();
    struct probe *probe = START(service, .arg = HELD);
    AWAIT(probe->started);
    check_waiters_wait_for(probe);
}

SERVICE_TEST(cancel_wait, waits_for_the_release_of_a_timer_that_fired, .workers = 1) {
    struct probe *probe = START(service, .arg = SCRIPT(.on_release = probe_hold));
    AWAIT(probe_ended(probe));
    check_waiters_wait_for(probe);
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
}

MANUAL_TEST(cancel_wait, waits_for_a_release_inside_the_cancel_of_another_thread) {
    struct probe *probe = START(service, .when = 10, .arg = SCRIPT(.on_release = probe_hold));
    struct task canceller;
    task_start(&canceller, probe_cancel, probe);
    AWAIT(probe_ended(probe));
    check_waiters_wait_for(probe);
    CHECK(task_join(&canceller));
}

static void wait_for_itself(struct probe *probe) {
    CHECK_EQ(tick_cancel_wait(probe->service, probe->timer, TICK_NEVER, NULL), -EDEADLK);
}

RIG_TEST(cancel_wait, from_its_own_callback_or_release_cancels_but_does_not_wait, ALL, ALL) {
    const struct probe *probe =
        START(service, .period = 1,
              .arg = SCRIPT(.on_fire = wait_for_itself, .on_release = wait_for_itself));
    AWAIT(probe_ended(probe));
    CHECK_ENDED(probe, TICK_END_CANCELLED, 1);
    probe = START(service, .when = HOUR, .arg = SCRIPT(.on_release = wait_for_itself));
    CHECK(tick_cancel(service, probe->timer));
}

static void wait_for_the_other(struct probe *probe) {
    wait_for_itself(probe->script.context);
}

MANUAL_TEST(cancel_wait, knows_its_own_callback_from_a_release_nested_in_it) {
    struct probe *outer = START(service, .when = 1, .arg = SCRIPT(.on_fire = cancel_the_other));
    outer->script.context = START(
        service, .when = HOUR, .arg = SCRIPT(.on_release = wait_for_the_other, .context = outer));
    CHECK_EQ(tick_advance(service, 1), 1);
    CHECK_ENDED(outer, TICK_END_CANCELLED, 1);
}

MANUAL_TEST(disarm, ends_a_timer_that_is_not_reusable) {
    probes_need_releases();
    for (tick_ns period = 0; period <= 1; period++) {
        const struct probe *probe = START(service, .when = 10, .period = period);
        CHECK(tick_disarm(service, probe->timer));
        CHECK_ENDED(probe, TICK_END_CANCELLED, 0);
        CHECK_EQ(probe->release_thread, thread_number());
        check_acts_as_ended(service, probe->timer);
    }
    CHECK_EQ(tick_advance(service, 100), 0);
}

MANUAL_TEST(disarm, leaves_a_reusable_timer_whose_next_reset_resumes_its_period) {
    const struct probe *probe = START(service, .when = 10, .period = 10, .flags = TICK_REUSABLE);
    CHECK_EQ(tick_advance(service, 15), 1);
    CHECK(tick_disarm(service, probe->timer));
    CHECK(!tick_disarm(service, probe->timer));
    CHECK_EQ(tick_advance(service, 85), 0);
    CHECK_OK(tick_reset(service, probe->timer, 3));
    CHECK_EQ(tick_advance(service, 25), 3);
    CHECK_FIRED(probe, 10, 103, 113, 123);
}

MANUAL_TEST(disarm, drops_the_repeat_of_a_running_timer) {
    struct probe *probe = START(service, .when = 10, .period = 10);
    probe_enter(probe, 100);
    CHECK(tick_disarm(service, probe->timer));
    CHECK_EQ(tick_reset(service, probe->timer, 1), -ENOENT);
    CHECK_EQ(probe->released, 0);
    CHECK_EQ(probe_leave(probe), 1);
    CHECK_ENDED(probe, TICK_END_CANCELLED, 1);
    CHECK(!probe->firings[0].current);
}

MANUAL_TEST(disarm, finds_nothing_to_drop_in_a_running_one_shot) {
    struct probe *probe = START(service, .when = 10, .flags = TICK_REUSABLE);
    probe_enter(probe, 100);
    CHECK(!tick_disarm(service, probe->timer));
    CHECK_EQ(probe_leave(probe), 1);
    CHECK(!probe->firings[0].current);
    CHECK_EQ(probe->released, 0);
}

static void rearm_once_as_a_one_shot(struct probe *probe) {
    if (probe->started == 1) {
        CHECK_OK(tick_reset(probe->service, probe->timer, 7));
        CHECK_OK(tick_set_period(probe->service, probe->timer, 0));
    }
}

MANUAL_TEST(disarm, lets_the_running_callback_rearm) {
    struct probe *probe = START(service, .when = 10, .period = 10,
                                .arg = SCRIPT(.on_fire = rearm_once_as_a_one_shot));
    probe_enter(probe, 100);
    CHECK(tick_disarm(service, probe->timer));
    CHECK_EQ(probe_leave(probe), 2);
    CHECK_FIRED(probe, 10, 17);
    CHECK_ENDED(probe, TICK_END_FIRED, 2);
}
