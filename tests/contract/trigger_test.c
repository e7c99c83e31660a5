/* tick_trigger. */
#define EVERY_KIND
#include "tests/support/support.h"

RIG_TEST(trigger, fires_an_idle_or_a_pending_timer_now, ALL, ALL) {
    const tick_spec sorts[] = {{.flags = TICK_DISARMED},
                               {.when = HOUR},
                               {.when = HOUR, .lane = 1, .jitter = HOUR, .leeway = HOUR},
                               {.when = HOUR, .flags = TICK_URGENT},
                               {.when = HOUR, .flags = TICK_DIRECT},
                               {.when = HOUR, .flags = TICK_WALL_CLOCK}};
    for (size_t i = 0; i < COUNT(sorts); i++) {
        const struct probe *probe = probe_start(service, sorts[i]);
        CHECK_OK(tick_trigger(service, probe->timer));
        AWAIT(probe->finished == 1);
        CHECK_OK(tick_disarm_wait(service, probe->timer, PATIENCE, NULL));
        CHECK_EQ(probe->started, 1);
    }
}

MANUAL_TEST(trigger, has_the_errors_of_a_reset_and_restarts_a_period) {
    const struct probe *ended = START(service, .when = 0);
    const struct probe *repeat = START(service, .when = HOUR, .period = 10);
    CHECK_EQ(tick_advance(service, 5), 1);
    CHECK_EQ(tick_trigger(service, ended->timer), -ENOENT);
    CHECK_EQ(tick_trigger(service, (tick_timer){0}), -ENOENT);
    CHECK_EQ(tick_trigger(NULL, repeat->timer), -EINVAL);
    CHECK_OK(tick_trigger(service, repeat->timer));
    CHECK_EQ(tick_advance(service, 20), 3);
    CHECK_FIRED(repeat, 5, 15, 25);
    CHECK_OK(tick_service_stop(service, 0));
    CHECK_EQ(tick_trigger(service, repeat->timer), -ECANCELED);
}

RIG_TEST(trigger, merges_and_keeps_its_place_among_posts, ALL, ALL) {
    struct probe *held = START(service, .lane = 1, .flags = TICK_POSTED, .arg = HELD);
    const struct probe *work = START(service, .lane = 1, .flags = TICK_DISARMED);
    AWAIT(held->started);
    const struct probe *before = START(service, .lane = 1, .flags = TICK_POSTED);
    CHECK_OK(tick_trigger(service, work->timer));
    const struct probe *after = START(service, .lane = 1, .flags = TICK_POSTED);
    CHECK_OK(tick_trigger(service, work->timer));
    const struct probe *last = START(service, .lane = 1, .flags = TICK_POSTED);
    latch_open(&held->gate);
    AWAIT(last->finished);
    CHECK_EQ(work->started, 1);
    CHECK(before->firings[0].order < work->firings[0].order);
    CHECK(work->firings[0].order < after->firings[0].order);
}

RIG_TEST(trigger, during_the_callback_runs_it_once_more, ALL, ALL) {
    struct probe *probe = START(service, .flags = TICK_REUSABLE, .arg = HELD);
    AWAIT(probe->started);
    CHECK_OK(tick_trigger(service, probe->timer));
    CHECK_OK(tick_trigger(service, probe->timer));
    latch_open(&probe->gate);
    AWAIT(probe->finished == 2);
    CHECK_EQ(probe_deadline(probe), NOT_PENDING);
    CHECK(!probe->firings[0].current);
}

static void trigger_again(struct probe *probe) {
    if (probe->started < 1000) {
        CHECK_OK(tick_trigger(probe->service, probe->timer));
    }
}

TEST(trigger, needs_no_driver) {
    struct host_alarm alarm = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .workers = 2);
    const struct probe *probe =
        START(service, .flags = TICK_DISARMED, .arg = SCRIPT(.on_fire = trigger_again));
    CHECK_OK(tick_trigger(service, probe->timer));
    AWAIT(probe->finished == 1000);
    CHECK_EQ(alarm.sets, 0);
    service_close(service);
}

SERVICE_TEST(trigger, counts_for_a_drain_but_not_for_max_posts, .workers = 1, .max_posts = 1) {
    struct probe *held = START(service, .flags = TICK_POSTED, .arg = HELD);
    const struct probe *work =
        START(service, .flags = TICK_DISARMED, .arg = SCRIPT(.on_fire = trigger_again));
    CHECK_OK(tick_trigger(service, work->timer));
    latch_open(&held->gate);
    CHECK_OK(tick_service_drain(service, 0, PATIENCE));
    CHECK_EQ(work->finished, 1000);
}

static void hold_at(void *gate, const tick_event *event) {
    (void)event;
    latch_wait(gate);
}

TEST(trigger, fires_even_if_memory_never_returns) {
    enum { TIMERS = 20000 };
    struct ledger ledger = {0};
    struct latch gate = {0};
    atomic_int count = 0;
    tick_service *service = SERVICE(.workers = 1, .allocator = ledger_hooks(&ledger));
    const tick_spec spec = {count_firing, &count, .lane = 1, .flags = TICK_DISARMED};
    const tick_timer *timers = start_many(service, TIMERS, spec, 0);
    CHECK_OK(tick_post(service, 1, hold_at, &gate, NULL));
    ledger_exhaust(&ledger, true);
    for (int i = 0; i < TIMERS; i++) {
        CHECK_OK(tick_trigger(service, timers[i]));
    }
    CHECK(ledger.refusals > 0);
    latch_open(&gate);
    AWAIT(count == TIMERS);
    service_close(service);
}

SERVICE_TEST(trigger, and_disarm_in_turn_behind_a_blocked_pool_keep_memory_level, .workers = 1) {
    struct latch gate = {0};
    const struct probe *work = START(service, .lane = 1, .flags = TICK_DISARMED);
    CHECK_OK(tick_post(service, 1, hold_at, &gate, NULL));
    for (int i = 0; i < SCALED(400000); i++) {
        CHECK_OK(tick_trigger(service, work->timer));
        CHECK(tick_disarm(service, work->timer));
    }
    CHECK_BETWEEN(service_stats(service).memory_bytes, 1, 2 * MB);
    latch_open(&gate);
    CHECK_OK(tick_service_finish(service, PATIENCE));
}

/* A trigger is pending for nearly all of each run, so a drain that looks always finds one. */
static void await_the_next_trigger(struct probe *probe) {
    AWAIT(!tick_is_current(&(tick_event){probe->service, probe->timer, 0, 0}));
    os_sleep(TICK_MS(2));
}

static int trigger_until_stopped(void *arg) {
    const struct probe *probe = arg;
    AWAIT(tick_trigger(probe->service, probe->timer) != 0);
    return 0;
}

TEST(trigger, by_another_thread_does_not_prolong_a_drain) {
    probes_need_releases();
    for (tick_ns period = 0; period <= HOUR; period += HOUR) {
        tick_service *service = SERVICE(.workers = 2);
        struct probe *busy = START(service, .period = period, .flags = TICK_DISARMED,
                                   .arg = SCRIPT(.on_fire = await_the_next_trigger));
        struct task other;
        task_start(&other, trigger_until_stopped, busy);
        AWAIT(busy->started);
        CHECK_OK(tick_service_drain(service, TICK_NEVER, PATIENCE));
        CHECK_OK(tick_service_stop(service, PATIENCE));
        task_join(&other);
        service_close(service);
    }
}
