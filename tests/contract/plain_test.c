/* Timers with no options, whose shorter paths in the library must keep the same promises. */
#define EVERY_KIND
#include "tests/support/support.h"

/* The first start of a thread, and of a callback, sets up what the shorter paths need. */
enum { ROUNDS = 3 };

MANUAL_TEST(plain, a_cancel_or_a_disarm_prevents_the_firing_once) {
    for (int i = 0; i < 2 * ROUNDS; i++) {
        const struct probe *probe = START(service, .when = 10);
        CHECK((i % 2 ? tick_disarm : tick_cancel)(service, probe->timer));
        CHECK_ENDED(probe, TICK_END_CANCELLED, 0);
        CHECK(!tick_cancel(service, probe->timer));
        CHECK_EQ(tick_reset(service, probe->timer, 1), -ENOENT);
    }
    CHECK_EQ(tick_advance(service, 100), 0);
    CHECK_EQ(service_stats(service).prevented, 2 * ROUNDS);
    CHECK_EQ(service_stats(service).live, 0);
}

static void fail_to_rearm(struct probe *probe) {
    CHECK_EQ(tick_reset(probe->service, probe->timer, 0), -ENOENT);
}

MANUAL_TEST(plain, a_cancel_during_the_run_prevents_nothing_and_forbids_rearming) {
    for (int i = 0; i < ROUNDS; i++) {
        struct probe *probe = START(service, .when = 10, .arg = SCRIPT(.on_fire = fail_to_rearm));
        probe_enter(probe, 100);
        CHECK(!tick_cancel(service, probe->timer));
        CHECK_EQ(tick_cancel_wait(service, probe->timer, 0, NULL), -ETIMEDOUT);
        CHECK_EQ(probe_leave(probe), 1);
        CHECK_ENDED(probe, TICK_END_CANCELLED, 1);
        CHECK(!probe->firings[0].current);
    }
}

static void rearm_and_hold(struct probe *probe) {
    CHECK_OK(tick_reset(probe->service, probe->timer, HOUR));
    probe_hold(probe);
}

SERVICE_TEST(plain, a_cancel_is_false_for_a_timer_that_is_pending_but_also_running, .workers = 1) {
    for (int i = 0; i < ROUNDS; i++) {
        struct probe *probe = START(service, .arg = SCRIPT(.on_fire = rearm_and_hold));
        AWAIT(probe->started && probe_deadline(probe) != NOT_PENDING);
        CHECK(!tick_cancel(service, probe->timer));
        CHECK(!probe_ended(probe));
        latch_open(&probe->gate);
        CHECK_OK(tick_cancel_wait(service, probe->timer, PATIENCE, NULL));
        CHECK_ENDED(probe, TICK_END_CANCELLED, 1);
    }
}

MANUAL_TEST(plain, a_stop_ends_them_and_refuses_more) {
    const struct probe *probes[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        probes[i] = START(service, .when = i);
    }
    CHECK(tick_cancel(service, start_many(service, 1, (tick_spec){.callback = never_fires}, 0)[0]));
    CHECK_OK(tick_service_stop(service, 0));
    CHECK_EQ(tick_after(service, 0, never_fires, NULL, NULL), -ECANCELED);
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(!tick_cancel(service, probes[i]->timer));
        CHECK_ENDED(probes[i], TICK_END_STOPPED, 0);
    }
    CHECK_EQ(tick_advance(service, HOUR), 0);
}

/* Each kind of timer takes the place that another kind has just left. */
MANUAL_TEST(plain, one_inherits_nothing_from_an_earlier_timer) {
    atomic_int *ends = NEW(atomic_int, 1);
    const tick_spec earlier[] = {
        {.period = 1, .jitter = 5, .lane = 1},
        {.flags = TICK_URGENT | TICK_REUSABLE},
        {.flags = TICK_WALL_CLOCK},
        {.flags = TICK_GROUP},
        {.flags = TICK_POSTED},
        {.parent = probe_group(service, NULL)->timer},
    };
    for (size_t i = 0; i < COUNT(earlier); i++) {
        test_case("after timer %d", (int)i);
        tick_spec spec = earlier[i];
        spec.callback = never_fires;
        spec.release = count_end;
        spec.arg = ends;
        CHECK(tick_cancel(service, start_many(service, 1, spec, 0)[0]));
        const struct probe *probe = START(service, .when = 10);
        const tick_ns deadline = tick_deadline(service, 10);
        CHECK_EQ(tick_advance(service, 100), 1);
        CHECK_FIRED(probe, deadline);
        CHECK_ENDED(probe, TICK_END_FIRED, 1);
        CHECK_EQ(*ends, i + 1);
    }
}

static void count_twice(void *arg, tick_end why) {
    count_end(arg, why);
    count_end(arg, why);
}

MANUAL_TEST(plain, timers_that_share_a_callback_each_get_their_own_release_or_none) {
    void (*const releases[])(void *, tick_end) = {NULL, count_end, count_twice};
    for (size_t i = 0; i < 2 * COUNT(releases) * ROUNDS; i++) {
        atomic_int ends = 0;
        const tick_spec spec = {do_nothing, &ends, releases[i % COUNT(releases)], .when = 1};
        const tick_timer timer = start_many(service, 1, spec, 0)[0];
        CHECK(i % 2 ? tick_cancel(service, timer) : tick_advance(service, 1) == 1);
        CHECK_EQ(ends, i % COUNT(releases));
    }
}
