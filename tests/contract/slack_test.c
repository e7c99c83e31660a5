/* config.slack: what it may lengthen, by how much, and what it leaves exact. */
#include "tests/support/support.h"

#define SLACK TICK_MS(1)
/* So large that a deadline shows whether any of it was used. */
#define GLARING HOUR

static tick_ns deadline_of(const tick_service *service, tick_timer timer) {
    tick_ns deadline = 0;
    CHECK(tick_is_pending(service, timer, &deadline));
    return deadline;
}

/* Runs the scenario under each driver that may use slack. */
static void with_slack(tick_ns slack, void (*scenario)(tick_service *service)) {
    for (int driver = 0; driver <= TICK_DRIVER_POLL; driver++) {
        if (driver_exists(driver)) {
            struct rig rig;
            rig_open(&rig, (tick_config){.driver = driver, .slack = slack}, VENUE_ONE_WORKER);
            scenario(rig.service);
            rig_close(&rig);
        }
    }
}

#define SLACK_TEST(name, length)                                                                   \
    static void name##_on(tick_service *service);                                                  \
    TEST(slack, name) {                                                                            \
        with_slack(length, name##_on);                                                             \
    }                                                                                              \
    static void name##_on(tick_service *service)

/* Gives a timer a delay, in one of the ways that there are. */
static tick_timer arm(tick_service *service, tick_timer reusable, int64_t way, tick_ns delay) {
    tick_timer timer = reusable;
    const tick_spec spec = {never_fires, .when = delay, .lane = 1};
    CHECK(way % 4 != 0 || tick_after(service, delay, never_fires, NULL, &timer) == 0);
    CHECK(way % 4 != 1 || tick_every(service, delay, never_fires, NULL, &timer) == 0);
    CHECK(way % 4 != 2 || tick_schedule(service, &spec, &timer) == 0);
    CHECK(way % 4 != 3 || tick_reset(service, timer, delay) == 0);
    return timer;
}

/* Pauses of every length up to twice the slack meet a reading of the clock at every age. */
static int check_lengthening(tick_service *service, tick_ns slack) {
    uint64_t random = (uint64_t)os_now();
    const tick_timer reusable =
        start_many(service, 1, (tick_spec){never_fires, .flags = TICK_DISARMED}, 0)[0];
    tick_ns previous = 0;
    REPEAT_FOR(A_WHILE) {
        busy_wait(random_magnitude(&random, repeats % 16 ? TICK_US(20) : 2 * SLACK));
        const tick_ns before = tick_now(service);
        const tick_timer timer = arm(service, reusable, repeats, HOUR);
        const tick_ns after = tick_now(service);
        const tick_ns deadline = deadline_of(service, timer);
        CHECK_BETWEEN(deadline, before + HOUR, after + HOUR + slack);
        CHECK(deadline >= previous);
        previous = deadline;
        CHECK(tick_disarm(service, timer));
    }
    return 0;
}

TEST(slack, never_shortens_a_delay_and_lengthens_it_by_no_more_than_itself) {
    const tick_ns slacks[] = {1, TICK_US(5), TICK_US(100), SLACK, GLARING};
    for (size_t i = 0; i < COUNT(slacks); i++) {
        test_case("a slack of %ld ns", (long)slacks[i]);
        tick_service *service = SERVICE(.workers = 1, .slack = slacks[i]);
        check_lengthening(service, slacks[i]);
        service_close(service);
    }
}

SLACK_TEST(holds_to_that_under_each_driver_and_after_a_sleep, SLACK) {
    check_lengthening(service, SLACK);
    os_sleep(3 * SLACK);
    check_lengthening(service, SLACK);
}

SLACK_TEST(the_lengthened_deadline_is_the_timers_and_later_periods_are_exact, SLACK) {
    const tick_ns earliest = tick_deadline(service, TICK_US(100));
    struct probe *blocker = START(service, .arg = HELD);
    const struct probe *probe =
        START(service, .when = TICK_US(100), .period = TICK_US(300), .flags = TICK_CATCH_UP);
    const tick_ns deadline = probe_deadline(probe);
    CHECK(deadline >= earliest);
    latch_open(&blocker->gate);
    AWAIT(probe->finished >= 3);
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(probe->firings[i].deadline, deadline + i * TICK_US(300));
    }
}

struct file {
    int next; /* Plain: one worker. */
    atomic_int fired;
};

struct place {
    struct file *file;
    int number;
};

static void take_turn(void *arg, const tick_event *event) {
    const struct place *place = arg;
    (void)event;
    CHECK_EQ(place->file->next++, place->number);
    place->file->fired++;
}

SLACK_TEST(one_threads_equal_delays_fire_in_order, TICK_US(200)) {
    enum { TIMERS = 1000 };
    struct file *file = NEW(struct file, 1);
    struct place *places = NEW(struct place, TIMERS);
    for (int i = 0; i < TIMERS; i++) {
        tick_timer timer;
        places[i] = (struct place){file, i};
        const tick_spec spec = {take_turn, &places[i], .when = i % 3 ? SLACK : HOUR, .lane = i % 2};
        CHECK_OK(tick_schedule(service, &spec, &timer));
        CHECK(i % 3 || tick_reset(service, timer, SLACK) == 0);
        busy_wait(TICK_US(i % 5));
    }
    AWAIT(file->fired == TIMERS);
}

SLACK_TEST(a_delay_of_0_a_post_and_a_fixed_delay_are_not_lengthened, GLARING) {
    const struct probe *reset = START(service, .when = 1, .period = TICK_US(100),
                                      .flags = TICK_FIXED_DELAY | TICK_DISARMED);
    const struct probe *post = START(service, .flags = TICK_POSTED);
    START(service, .when = HOUR);
    CHECK_OK(tick_reset(service, reset->timer, 0));
    fire_one(service, 0);
    AWAIT(reset->finished >= 3 && post->finished);
}

/* Starts and resets a timer, and checks both deadlines against `now`. */
static void check_is_exact(tick_service *service, uint64_t flags,
                           tick_ns (*now)(const tick_service *)) {
    const tick_ns before = now(service);
    const struct probe *probe = START(service, .when = HOUR, .flags = flags);
    const tick_ns between = now(service);
    CHECK_BETWEEN(probe_deadline(probe), before + HOUR, between + HOUR);
    CHECK_OK(tick_reset(service, probe->timer, HOUR));
    const tick_ns after = now(service);
    CHECK_BETWEEN(probe_deadline(probe), between + HOUR, after + HOUR);
}

SLACK_TEST(urgent_and_wall_clock_timers_stay_exact, GLARING) {
    for (int i = 0; i < 3; i++) {
        START(service, .when = HOUR);
        check_is_exact(service, TICK_URGENT, tick_now);
        check_is_exact(service, TICK_WALL_CLOCK, tick_wall_now);
    }
}

SLACK_TEST(absolute_deadlines_and_the_clock_stay_exact, GLARING) {
    tick_service *exact = SERVICE(.workers = TICK_NO_WORKERS);
    const struct probe *probe = START(service, .when = HOUR);
    const tick_ns before = tick_now(exact);
    const tick_ns now = tick_now(service);
    const tick_ns deadline = tick_deadline(service, HOUR);
    const tick_ns after = tick_now(exact);
    CHECK_BETWEEN(now, before, after);
    CHECK_BETWEEN(deadline, now + HOUR, after + HOUR);
    tick_timer timer;
    CHECK_OK(tick_at(service, deadline, never_fires, NULL, &timer));
    CHECK_OK(tick_reset_at(service, probe->timer, deadline, 0));
    CHECK_EQ(deadline_of(service, timer), deadline);
    CHECK_EQ(probe_deadline(probe), deadline);
    CHECK_EQ(probe_deadline(START(service, .when = deadline, .period = 1, .flags = TICK_ABSOLUTE)),
             deadline);
    service_close(exact);
}

SLACK_TEST(sums_saturate, TICK_NEVER) {
    const tick_ns earliest = tick_deadline(service, HOUR);
    for (int i = 0; i < 3; i++) {
        CHECK(probe_deadline(START(service, .when = HOUR)) >= earliest);
        CHECK_EQ(probe_deadline(START(service, .when = TICK_NEVER - 1)), TICK_NEVER);
    }
}

TEST(slack, is_ignored_by_the_manual_and_alarm_drivers_and_by_a_clock_that_counts_suspend) {
    const tick_config configs[] = {
        {.driver = TICK_DRIVER_MANUAL},
        {.driver = TICK_DRIVER_ALARM, .alarm = host_alarm_hooks(NEW(struct host_alarm, 1))},
        {.clock = TICK_CLOCK_BOOTTIME},
    };
    for (size_t i = 0; i < COUNT(configs); i++) {
        test_case("config %d", (int)i);
        tick_config config = configs[i];
        config.slack = GLARING;
        tick_service *service = NULL;
        const int error = tick_service_create(&config, &service);
        CHECK_EQ(error, config.clock == TICK_CLOCK_BOOTTIME && !os_has_boot_time ? -ENOTSUP : 0);
        for (int k = 0; error == 0 && k < 3; k++) {
            check_is_exact(service, 0, tick_now);
        }
        service_close(service);
    }
}

SERVICE_TEST(slack, of_one_service_does_not_reach_another, .workers = 1, .slack = GLARING) {
    tick_service *other = SERVICE(.workers = 1, .slack = SLACK);
    START(service, .when = HOUR);
    check_lengthening(other, SLACK);
    service_close(other);
}
