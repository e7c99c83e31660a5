/* Starting one-shot timers: when they fire, what the callback is told, and the release. */
#define EVERY_KIND
#include "tests/support/support.h"

TEST(start, a_null_config_gives_a_working_service) {
    tick_service *service = NULL;
    CHECK_OK(tick_service_create(NULL, &service));
    fire_one(service, TICK_MS(1));
    service_close(service);
}

MANUAL_TEST(start, each_call_fires_at_its_deadline_and_not_a_nanosecond_before) {
    atomic_int *fired = NEW(atomic_int, 3);
    CHECK_EQ(tick_advance(service, 100), 0);
    CHECK_OK(tick_after(service, 50, count_firing, &fired[0], NULL));
    CHECK_OK(tick_at(service, 150, count_firing, &fired[1], NULL));
    CHECK_OK(tick_every(service, 50, count_firing, &fired[2], NULL));
    const struct probe *relative = START(service, .when = 50);
    const struct probe *absolute = START(service, .when = 150, .flags = TICK_ABSOLUTE);
    CHECK_EQ(tick_advance(service, 49), 0);
    CHECK_EQ(tick_advance(service, 1), 5);
    CHECK(fired[0] == 1 && fired[1] == 1 && fired[2] == 1);
    CHECK_FIRED(relative, 150);
    CHECK_FIRED(absolute, 150);
    CHECK_EQ(absolute->firings[0].missed, 0);
    CHECK(absolute->firings[0].current);
    CHECK_EQ(tick_pending_count(service), 1);
}

MANUAL_TEST(start, a_past_deadline_is_due_at_once_but_no_call_runs_it) {
    CHECK_EQ(tick_advance(service, 100), 0);
    const tick_ns deadlines[] = {100, 99, 0, -1, INT64_MIN + 1, INT64_MIN};
    for (size_t i = 0; i < COUNT(deadlines); i++) {
        const struct probe *probe = START(service, .when = deadlines[i], .flags = TICK_ABSOLUTE);
        CHECK(tick_is_pending(service, probe->timer, NULL));
        CHECK_OK(tick_reset_at(service, probe->timer, deadlines[i], 0));
        CHECK(tick_next_deadline(service) <= 100);
        CHECK_EQ(probe->started, 0);
        CHECK_EQ(tick_advance(service, 0), 1);
        CHECK_FIRED(probe, deadlines[i]);
        CHECK_EQ(probe->firings[0].now, 100);
    }
}

MANUAL_TEST(start, deadline_sums_saturate) {
    CHECK_EQ(tick_advance(service, 100), 0);
    CHECK_EQ(tick_deadline(service, 5), 105);
    CHECK_EQ(tick_deadline(service, -105), -5);
    CHECK_EQ(tick_deadline(service, TICK_NEVER - 101), TICK_NEVER - 1);
    CHECK_EQ(tick_deadline(service, TICK_NEVER - 99), TICK_NEVER);
    CHECK_EQ(tick_deadline(service, TICK_NEVER), TICK_NEVER);
    CHECK_EQ(tick_deadline(service, INT64_MIN), INT64_MIN + 100);
}

MANUAL_TEST(start, a_timer_armed_for_never_is_pending_and_never_fires) {
    CHECK_EQ(tick_advance(service, 100), 0);
    const struct probe *probes[] = {
        START(service, .when = TICK_NEVER),
        START(service, .when = TICK_NEVER - 50),
        START(service, .when = TICK_NEVER, .flags = TICK_ABSOLUTE),
        START(service, .when = TICK_NEVER, .jitter = HOUR, .leeway = HOUR, .period = 1),
    };
    const struct probe *last = START(service, .when = TICK_NEVER - 1, .flags = TICK_ABSOLUTE);
    CHECK_EQ(tick_advance(service, TICK_NEVER), 1);
    CHECK_FIRED(last, TICK_NEVER - 1);
    CHECK_EQ(tick_jump(service, TICK_NEVER), 0);
    CHECK_EQ(tick_now(service), TICK_NEVER);
    CHECK_EQ(tick_pending_count(service), COUNT(probes));
    for (size_t i = 0; i < COUNT(probes); i++) {
        CHECK_EQ(probe_deadline(probes[i]), TICK_NEVER);
    }
}

RIG_TEST(start, huge_delays_do_not_disturb_near_timers, ALL, ONLY(VENUE_ONE_WORKER)) {
    const tick_spec far = {.callback = never_fires, .when = HOUR};
    start_many(service, CROWD, far, CENTURY / CROWD);
    CHECK_OK(tick_after(service, TICK_NEVER, never_fires, NULL, NULL));
    CHECK_OK(tick_at(service, TICK_NEVER - 1, never_fires, NULL, NULL));
    for (int bit = 42; bit < 63; bit++) {
        CHECK_OK(tick_after(service, (INT64_C(1) << bit) + 1, never_fires, NULL, NULL));
    }
    for (int i = 0; i < 3; i++) {
        fire_one(service, TICK_MS(i));
    }
}

RIG_TEST(start, no_callback_starts_before_its_deadline, ALL, ALL) {
    enum { TIMERS = 200 };
    const tick_ns odd_step = TICK_MS(2) / TIMERS - 3;
    const struct probe *probes[TIMERS];
    tick_ns earliest[TIMERS];
    for (int i = 0; i < TIMERS; i++) {
        earliest[i] = tick_deadline(service, 1 + i * odd_step);
        probes[i] = START(service, .when = 1 + i * odd_step);
    }
    for (int i = 0; i < TIMERS; i++) {
        AWAIT(probe_ended(probes[i]));
        CHECK_ENDED(probes[i], TICK_END_FIRED, 1);
        CHECK(probes[i]->firings[0].now >= earliest[i]);
    }
}

struct letter {
    tick_timer timer;
    int text;
    atomic_int *read;
};

static void read_letter(void *arg, const tick_event *event) {
    const struct letter *letter = arg;
    CHECK_EQ(letter->timer.id, event->timer.id);
    CHECK_EQ(letter->text, 42);
    ++*letter->read;
}

/* Only the service orders these plain accesses, which ThreadSanitizer verifies. */
RIG_TEST(start, a_callback_sees_its_handle_and_what_was_written_before_the_arming, ALL, ALL) {
    enum { LETTERS = 200 };
    atomic_int *read = NEW(atomic_int, 1);
    struct letter *letters = NEW(struct letter, LETTERS);
    for (struct letter *letter = letters; letter < letters + LETTERS; letter += 2) {
        letter[0] = (struct letter){.text = 42, .read = read};
        CHECK_OK(tick_after(service, 0, read_letter, &letter[0], &letter[0].timer));
        CHECK_OK(tick_after(service, HOUR, read_letter, &letter[1], &letter[1].timer));
        letter[1].text = 42;
        letter[1].read = read;
        CHECK_OK(tick_reset(service, letter[1].timer, 0));
    }
    AWAIT(*read == LETTERS);
}

MANUAL_TEST(start, a_timer_is_pending_until_its_callback_starts) {
    struct probe *probe = START(service, .when = 10);
    CHECK_EQ(probe_deadline(probe), 10);
    probe_enter(probe, 10);
    tick_ns untouched = 42;
    CHECK(!tick_is_pending(service, probe->timer, &untouched));
    CHECK_EQ(untouched, 42);
    CHECK_EQ(tick_pending_count(service), 0);
    CHECK_EQ(probe->released, 0);
    CHECK_EQ(probe_leave(probe), 1);
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
}

MANUAL_TEST(start, a_reusable_timer_lives_until_it_is_cancelled) {
    const struct probe *probe = START(service, .when = 10, .flags = TICK_REUSABLE);
    CHECK_EQ(tick_advance(service, 100), 1);
    CHECK_EQ(probe_deadline(probe), NOT_PENDING);
    CHECK_OK(tick_reset(service, probe->timer, 10));
    CHECK_EQ(tick_advance(service, 100), 1);
    CHECK_FIRED(probe, 10, 110);
    CHECK_EQ(probe->released, 0);
    CHECK(!tick_cancel(service, probe->timer));
    CHECK_ENDED(probe, TICK_END_CANCELLED, 2);
}

MANUAL_TEST(start, a_disarmed_timer_starts_idle_and_is_reusable) {
    const struct probe *probe = START(service, .when = 10, .flags = TICK_DISARMED);
    CHECK_EQ(tick_pending_count(service), 0);
    for (int i = 0; i < 2; i++) {
        CHECK_EQ(tick_advance(service, 100), 0);
        CHECK_OK(tick_reset(service, probe->timer, 10));
        CHECK_EQ(tick_advance(service, 100), 1);
    }
    CHECK_FIRED(probe, 110, 310);
    CHECK_EQ(probe->released, 0);
}

RIG_TEST(start, the_release_follows_the_callback_on_its_thread, ALL, ALL) {
    probes_need_releases();
    const struct probe *probe = fire_one(service, 0);
    CHECK_EQ(probe->release_thread, probe->firings[0].thread);
}

static int use_the_service(void *arg) {
    tick_service *service = arg;
    tick_timer timer;
    CHECK_OK(tick_after(service, HOUR, never_fires, NULL, &timer));
    CHECK_OK(tick_reset(service, timer, HOUR / 2));
    CHECK_OK(tick_set_period(service, timer, HOUR));
    CHECK(tick_is_pending(service, timer, NULL));
    CHECK(tick_pending_count(service) > 0);
    CHECK(tick_next_deadline(service) < TICK_NEVER);
    CHECK(service_stats(service).live > 0);
    CHECK(tick_disarm(service, timer));
    return tick_cancel_wait(service, timer, TICK_NEVER, NULL);
}

/* A lock of the service held around the callback would stop one of the two threads. */
static void use_the_service_from_two_threads(struct probe *probe) {
    CHECK_OK(use_the_service(probe->service));
    CHECK_OK(run_on_threads(1, use_the_service, probe->service));
}

RIG_TEST(start, callbacks_and_releases_run_with_no_lock_held, ALL, ALL) {
    const struct probe *probe =
        START(service, .arg = SCRIPT(.on_fire = use_the_service_from_two_threads,
                                     .on_release = use_the_service_from_two_threads));
    AWAIT(probe_ended(probe));
    CHECK_OK(tick_cancel_wait(service, probe->timer, PATIENCE, NULL));
    probe =
        START(service, .when = HOUR, .arg = SCRIPT(.on_release = use_the_service_from_two_threads));
    CHECK(tick_cancel(service, probe->timer));
}
