/* tick_service_stop and tick_service_destroy. */
#define EVERY_KIND
#include "tests/support/support.h"

MANUAL_TEST(stop, ends_every_timer_inside_the_call_without_firing_it) {
    probes_need_releases();
    const struct probe *probes[] = {
        START(service, .when = 0),
        START(service, .when = TICK_NEVER),
        START(service, .when = 10, .period = 10, .lane = 1),
        START(service, .flags = TICK_DISARMED),
    };
    CHECK_OK(tick_service_stop(service, 0));
    for (size_t i = 0; i < COUNT(probes); i++) {
        CHECK_ENDED(probes[i], TICK_END_STOPPED, 0);
        CHECK_EQ(probes[i]->release_thread, thread_number());
    }
    CHECK_EQ(tick_advance(service, HOUR), 0);
    CHECK_EQ(tick_next_deadline(service), TICK_NEVER);
}

static void count_stopped(void *arg, tick_end why) {
    CHECK_EQ(why, TICK_END_STOPPED);
    ++*(int *)arg;
}

RIG_TEST(stop, releases_each_of_100000_timers_once, ONLY(TICK_DRIVER_DEFAULT),
         ONLY(VENUE_WORKERS)) {
    enum { TIMERS = 100000 };
    int *releases = NEW(int, TIMERS);
    for (int i = 0; i < TIMERS; i++) {
        const tick_spec spec = {
            .callback = never_fires, .arg = &releases[i], .release = count_stopped, .when = HOUR};
        CHECK_OK(tick_schedule(service, &spec, NULL));
    }
    CHECK_OK(tick_service_stop(service, TICK_NEVER));
    for (int i = 0; i < TIMERS; i++) {
        CHECK_EQ(releases[i], 1);
    }
}

MANUAL_TEST(stop, refuses_starts_and_resets_before_it_looks_at_the_timer) {
    const tick_timer timer = START(service, .flags = TICK_DISARMED)->timer;
    int releases = 0;
    const tick_spec spec = {.callback = never_fires,
                            .arg = &releases,
                            .release = count_stopped,
                            .flags = TICK_DISARMED};
    CHECK_OK(tick_service_stop(service, 0));
    CHECK_EQ(tick_after(service, 1, never_fires, NULL, NULL), -ECANCELED);
    CHECK_EQ(tick_at(service, 1, never_fires, NULL, NULL), -ECANCELED);
    CHECK_EQ(tick_every(service, 1, never_fires, NULL, NULL), -ECANCELED);
    CHECK_EQ(tick_schedule(service, &spec, NULL), -ECANCELED);
    CHECK_EQ(tick_reset(service, timer, 1), -ECANCELED);
    CHECK_EQ(tick_reset_at(service, (tick_timer){0}, 1, 0), -ECANCELED);
    CHECK_EQ(releases, 0);
}

RIG_TEST(stop, may_be_repeated_and_leaves_cancelling_and_watching, ALL, ALL) {
    const struct probe *probe = START(service, .when = HOUR);
    CHECK_OK(tick_service_stop(service, TICK_NEVER));
    CHECK_OK(tick_service_stop(service, -1));
    CHECK(!tick_cancel(service, probe->timer));
    CHECK(!tick_disarm(service, probe->timer));
    CHECK_OK(tick_cancel_wait(service, probe->timer, 0, NULL));
    CHECK_EQ(probe_deadline(probe), NOT_PENDING);
    CHECK_EQ(tick_pending_count(service), 0);
    const tick_stats stats = service_stats(service);
    CHECK(stats.scheduled == 1 && stats.live == 0 && stats.prevented == 0);
    CHECK_ENDED(probe, TICK_END_STOPPED, 0);
}

RIG_TEST(stop, times_out_on_a_running_callback_but_stops_all_the_same, ALL, ALL) {
    const tick_ns timeout = TICK_MS(2);
    const struct probe *waiting = START(service, .when = HOUR);
    struct probe *running = START(service, .arg = HELD);
    AWAIT(running->started);
    CHECK_EQ(tick_service_stop(service, 0), -ETIMEDOUT);
    CHECK_ENDED(waiting, TICK_END_STOPPED, 0);
    CHECK_EQ(tick_after(service, 0, never_fires, NULL, NULL), -ECANCELED);
    const tick_ns began = os_now();
    CHECK_EQ(tick_service_stop(service, timeout), -ETIMEDOUT);
    CHECK(os_now() - began >= timeout);
    latch_open(&running->gate);
    CHECK_OK(tick_service_stop(service, PATIENCE));
    CHECK_ENDED(running, TICK_END_FIRED, 1);
}

TEST(stop, a_running_timer_ends_for_the_first_reason_that_it_met) {
    const struct {
        tick_spec spec;
        bool cancel_before, cancel_after;
        tick_end why;
    } cases[] = {
        {.why = TICK_END_FIRED},
        {.spec.period = 10, .why = TICK_END_STOPPED},
        {.spec.flags = TICK_REUSABLE, .why = TICK_END_STOPPED},
        {.spec.period = 10, .cancel_before = true, .why = TICK_END_CANCELLED},
        {.spec.period = 10, .cancel_after = true, .why = TICK_END_STOPPED},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("case %d", (int)i);
        tick_service *service = MANUAL_SERVICE();
        struct probe *probe = probe_start(service, cases[i].spec);
        probe_enter(probe, 100);
        CHECK(!cases[i].cancel_before || !tick_cancel(service, probe->timer));
        CHECK_EQ(tick_service_stop(service, 0), -ETIMEDOUT);
        CHECK(!cases[i].cancel_after || !tick_cancel(service, probe->timer));
        CHECK_EQ(probe->released, 0);
        CHECK_EQ(probe_leave(probe), 1);
        CHECK_ENDED(probe, cases[i].why, 1);
        CHECK_EQ(probe->firings[0].current, cases[i].why == TICK_END_FIRED);
        service_close(service);
    }
}

RIG_TEST(stop, ends_timers_that_are_already_queued, REAL_CLOCKS, ONLY(VENUE_ONE_WORKER)) {
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    const struct probe *queued = START(service, .when = 0);
    AWAIT(service_stats(service).backlog == 1);
    CHECK_EQ(tick_service_stop(service, 0), -ETIMEDOUT);
    latch_open(&blocker->gate);
    CHECK_OK(tick_service_stop(service, TICK_NEVER));
    CHECK_ENDED(queued, TICK_END_STOPPED, 0);
}

SERVICE_TEST(stop, waits_for_the_release_that_follows_a_callback, .workers = 1) {
    struct probe *probe = START(service, .arg = SCRIPT(.on_release = probe_hold));
    AWAIT(probe_ended(probe));
    CHECK_EQ(tick_service_stop(service, A_WHILE), -ETIMEDOUT);
    latch_open(&probe->gate);
    CHECK_OK(tick_service_stop(service, -1));
}

MANUAL_TEST(stop, waits_for_a_release_inside_the_cancel_of_another_thread) {
    struct probe *probe = START(service, .when = 1, .arg = SCRIPT(.on_release = probe_hold));
    struct task canceller;
    task_start(&canceller, probe_cancel, probe);
    AWAIT(probe_ended(probe));
    CHECK_EQ(tick_service_stop(service, A_WHILE), -ETIMEDOUT);
    latch_open(&probe->gate);
    CHECK_OK(tick_service_stop(service, -1));
    CHECK(task_join(&canceller));
}

static void fail_to_destroy(struct probe *probe) {
    CHECK_EQ(tick_service_destroy(probe->service), -EDEADLK);
}

static void stop_from_within(struct probe *probe) {
    CHECK_EQ(tick_service_stop(probe->service, TICK_NEVER), -EDEADLK);
    CHECK_EQ(tick_reset(probe->service, probe->timer, 0), -ECANCELED);
    fail_to_destroy(probe);
}

RIG_TEST(stop, from_a_callback_stops_without_waiting, ALL, ALL) {
    const struct probe *other = START(service, .when = HOUR);
    const struct probe *probe = START(service, .arg = SCRIPT(.on_fire = stop_from_within));
    AWAIT(probe_ended(probe));
    CHECK_ENDED(other, TICK_END_STOPPED, 0);
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
}

MANUAL_TEST(stop, from_a_release_stops_without_waiting) {
    const struct probe *probes[3];
    for (size_t i = 0; i < COUNT(probes); i++) {
        probes[i] = START(service, .when = 1, .arg = SCRIPT(.on_release = stop_from_within));
    }
    CHECK(tick_cancel(service, probes[1]->timer));
    CHECK_ENDED(probes[0], TICK_END_STOPPED, 0);
    CHECK_ENDED(probes[2], TICK_END_STOPPED, 0);
}

RIG_TEST(destroy, from_a_callback_or_release_changes_nothing, ALL, ALL) {
    const struct probe *other = START(service, .when = HOUR);
    const struct probe *probe =
        START(service, .arg = SCRIPT(.on_fire = fail_to_destroy, .on_release = fail_to_destroy));
    AWAIT(probe_ended(probe));
    CHECK_OK(tick_cancel_wait(service, probe->timer, PATIENCE, NULL));
    CHECK_OK(tick_reset(service, other->timer, 0));
    AWAIT(probe_ended(other));
    CHECK_ENDED(other, TICK_END_FIRED, 1);
}

static int destroy(void *service) {
    return tick_service_destroy(service);
}

static void use_the_dying_service(struct probe *probe) {
    CHECK_EQ(tick_after(probe->service, 0, never_fires, NULL, NULL), -ECANCELED);
    CHECK_EQ(service_stats(probe->service).scheduled, 2);
}

TEST(destroy, stops_the_service_and_waits_for_its_callbacks) {
    probes_need_releases();
    for (int workers = TICK_NO_WORKERS; workers <= 1; workers++) {
        tick_service *service = SERVICE(.workers = workers);
        const struct probe *waiting =
            START(service, .when = HOUR, .arg = SCRIPT(.on_release = use_the_dying_service));
        struct probe *running =
            START(service, .arg = SCRIPT(.hold = true, .on_fire = use_the_dying_service));
        AWAIT(running->started);
        struct task destroyer;
        task_start(&destroyer, destroy, service);
        AWAIT(probe_ended(waiting));
        os_sleep(A_WHILE);
        CHECK(!destroyer.done);
        latch_open(&running->gate);
        CHECK_OK(task_join(&destroyer));
        CHECK_ENDED(waiting, TICK_END_STOPPED, 0);
        CHECK_ENDED(running, TICK_END_FIRED, 1);
    }
}

static void destroy_the_other_service(struct probe *probe) {
    CHECK_OK(tick_service_destroy(probe->script.context));
}

MANUAL_TEST(destroy, a_callback_may_destroy_another_service) {
    probes_need_releases();
    tick_service *other = SERVICE(.workers = 1);
    const struct probe *stranded = START(other, .when = HOUR);
    START(service, .arg = SCRIPT(.on_fire = destroy_the_other_service, .context = other));
    CHECK_EQ(tick_advance(service, 0), 1);
    CHECK_ENDED(stranded, TICK_END_STOPPED, 0);
}
