/* Bad arguments get the documented error and change nothing. */
#define EVERY_KIND
#include <math.h>

#include "tests/support/support.h"

#define UNKNOWN_FLAG (UINT64_C(1) << 40)

static void never_released(void *arg, tick_end why) {
    (void)arg;
    (void)why;
    test_fail("a timer that never started was released", __FILE__, __LINE__);
}

static void check_config_is_refused(tick_config config) {
    static char untouched;
    tick_service *service = (tick_service *)&untouched;
    CHECK_EQ(tick_service_create(&config, &service), -EINVAL);
    CHECK(service == (tick_service *)&untouched);
}

static void check_spec_is_refused(tick_service *service, tick_spec spec) {
    tick_timer timer = {42};
    spec.callback = never_fires;
    spec.release = never_released;
    CHECK_EQ(tick_schedule(service, &spec, &timer), -EINVAL);
    CHECK_EQ(timer.id, 42);
    CHECK_EQ(service_stats(service).scheduled, 0);
    CHECK_EQ(tick_jump(service, HOUR), 0);
}

TEST(arguments, the_library_has_the_version_of_the_header) {
    CHECK_EQ(tick_version(), TICK_VERSION);
}

TEST(arguments, unit_macros_work_in_64_bits) {
    CHECK_EQ(TICK_US(1 + 2), 3000);
    CHECK_EQ(TICK_MS(INT32_MAX), INT64_C(2147483647000000));
    CHECK_EQ(TICK_S(-5), INT64_C(-5000000000));
}

/* Each input is tried as a constant, and as a variable that the compiler cannot see through. */
#define CHECK_SCALES(macro, type, count, expected)                                                 \
    do {                                                                                           \
        static const tick_ns constant = macro((type)(count));                                      \
        const volatile type variable = (count);                                                    \
        CHECK_EQ(constant, expected);                                                              \
        CHECK_EQ(macro(variable), expected);                                                       \
    } while (0)

TEST(arguments, unit_macros_saturate) {
    CHECK_SCALES(TICK_MS, uint64_t, UINT64_MAX, TICK_NEVER);
    CHECK_SCALES(TICK_US, uint64_t, INT64_MAX / 1000 + 1, TICK_NEVER);
    CHECK_SCALES(TICK_US, uint64_t, INT64_MAX / 1000, INT64_MAX / 1000 * 1000);
    CHECK_SCALES(TICK_S, int64_t, INT64_MAX, TICK_NEVER);
    CHECK_SCALES(TICK_S, int64_t, 9223372037, TICK_NEVER);
    CHECK_SCALES(TICK_S, int64_t, 9223372036, INT64_C(9223372036000000000));
    CHECK_SCALES(TICK_S, int64_t, -9223372036, INT64_C(-9223372036000000000));
    CHECK_SCALES(TICK_S, int64_t, -9223372037, INT64_MIN);
    CHECK_SCALES(TICK_US, int64_t, INT64_MIN, INT64_MIN);
    CHECK_SCALES(TICK_S, uint32_t, UINT32_MAX, INT64_C(4294967295000000000));
    CHECK_SCALES(TICK_S, double, 1e30, TICK_NEVER);
    CHECK_SCALES(TICK_US, double, 9223372036854776.0, TICK_NEVER);
    CHECK_SCALES(TICK_MS, float, INFINITY, TICK_NEVER);
    CHECK_SCALES(TICK_MS, long double, -1e30L, INT64_MIN);
    CHECK_SCALES(TICK_MS, double, NAN, INT64_MIN);
}

TEST(arguments, unit_macros_take_fractions_and_evaluate_their_argument_once) {
    _Static_assert(TICK_S(2) == 2000000000 && TICK_MS(UINT64_MAX) == TICK_NEVER, "not constant");
    CHECK_SCALES(TICK_S, double, 0.3, 300000000);
    CHECK_SCALES(TICK_MS, float, -1.5F, -1500000);
    CHECK_SCALES(TICK_US, long double, 0.25L, 250);
    CHECK_SCALES(TICK_US, signed char, -3, -3000);
    int whole = 1;
    double real = 1;
    CHECK_EQ(TICK_US(whole++) + TICK_US(real++), 2000);
    CHECK(whole == 2 && real == 2);
}

MANUAL_TEST(arguments, a_deadline_that_is_too_far_to_count_never_comes) {
    const volatile uint64_t for_ever = UINT64_MAX;
    CHECK_OK(tick_at(service, TICK_MS(for_ever), never_fires, NULL, NULL));
    CHECK_OK(tick_after(service, TICK_S(for_ever / 2), never_fires, NULL, NULL));
    CHECK_EQ(tick_advance(service, CENTURY), 0);
}

TEST(arguments, a_bad_config_is_refused) {
    const tick_alarm alarm = host_alarm_hooks(NEW(struct host_alarm, 1));
    const tick_allocator allocator = ledger_hooks(NEW(struct ledger, 1));
    const tick_config configs[] = {
        {.workers = -2},
        {.workers = 1025},
        {.driver = (tick_driver)DRIVERS},
        {.driver = (tick_driver)-1},
        {.clock = (tick_clock)(TICK_CLOCK_BOOTTIME + 1)},
        {.queue = (tick_queue)QUEUES},
        {.spin = -1},
        {.slack = -1},
        {.stack_size = 64 * KB - 1},
        {.driver = TICK_DRIVER_ALARM},
        {.driver = TICK_DRIVER_ALARM, .alarm.now = alarm.now},
        {.driver = TICK_DRIVER_ALARM, .alarm.set = alarm.set},
        {.allocator.allocate = allocator.allocate},
        {.allocator.deallocate = allocator.deallocate},
        {.watchdog.after = TICK_S(1)},
        {.watchdog = {.after = -1, .report = never_reports}},
        /* Fields that do not apply are checked all the same. */
        {.alarm.now = alarm.now},
        {.driver = TICK_DRIVER_MANUAL, .spin = -1},
        {.driver = TICK_DRIVER_MANUAL, .slack = -1},
        {.driver = TICK_DRIVER_MANUAL, .stack_size = 1},
        {.driver = TICK_DRIVER_MANUAL, .clock = (tick_clock)-1},
        {.executor = host_inline_executor(), .workers = -2},
    };
    for (size_t i = 0; i < COUNT(configs); i++) {
        test_case("config %d", (int)i);
        check_config_is_refused(configs[i]);
    }
}

TEST(arguments, a_bad_spec_is_refused_and_not_released) {
    const tick_spec specs[] = {
        {.when = -1},
        {.period = -1},
        {.jitter = -1},
        {.leeway = -1},
        {.flags = TICK_DIRECT << 1},
        {.flags = TICK_IF_PENDING},
        {.flags = UNKNOWN_FLAG},
        {.period = 1, .flags = TICK_FIXED_DELAY | TICK_CATCH_UP},
        {.lane = 1, .flags = TICK_DIRECT},
        {.flags = TICK_WALL_CLOCK << 1},
        {.flags = TICK_URGENT | TICK_DIRECT},
        {.when = 1, .flags = TICK_POSTED},
        {.period = 1, .flags = TICK_POSTED},
        {.jitter = 1, .flags = TICK_POSTED},
        {.leeway = 1, .flags = TICK_POSTED},
        {.flags = TICK_POSTED | TICK_ABSOLUTE},
        {.flags = TICK_POSTED | TICK_REUSABLE},
        {.flags = TICK_POSTED | TICK_DISARMED},
        {.flags = TICK_POSTED | TICK_FIXED_DELAY},
        {.flags = TICK_POSTED | TICK_CATCH_UP},
        {.flags = TICK_POSTED | TICK_DIRECT},
        {.flags = TICK_POSTED | TICK_GROUP},
        {.flags = TICK_POSTED | TICK_WALL_CLOCK},
        {.when = -1, .flags = TICK_WALL_CLOCK},
        {.flags = TICK_WALL_CLOCK | TICK_URGENT},
        {.period = 1, .flags = TICK_WALL_CLOCK | TICK_CATCH_UP},
        {.period = 1, .flags = TICK_WALL_CLOCK | TICK_FIXED_DELAY},
        /* Fields that do not apply are checked all the same. */
        {.when = -1, .flags = TICK_DISARMED},
        {.flags = TICK_FIXED_DELAY | TICK_CATCH_UP},
    };
    tick_service *service = MANUAL_SERVICE();
    for (size_t i = 0; i < COUNT(specs); i++) {
        test_case("spec %d", (int)i);
        check_spec_is_refused(service, specs[i]);
    }
    service_close(service);
}

MANUAL_TEST(arguments, every_reserved_word_must_be_zero) {
    for (size_t i = 0; i < COUNT((tick_config){0}.reserved); i++) {
        tick_config config = {0};
        config.reserved[i] = 1;
        check_config_is_refused(config);
    }
    for (size_t i = 0; i < COUNT((tick_spec){0}.reserved); i++) {
        tick_spec spec = {0};
        spec.reserved[i] = 1;
        check_spec_is_refused(service, spec);
    }
}

TEST(arguments, a_field_that_does_not_apply_is_ignored) {
    struct host_alarm alarm = {.now = HOUR};
    tick_service *service = MANUAL_SERVICE(.alarm = host_alarm_hooks(&alarm), .spin = HOUR);
    const struct probe *idle = START(service, .when = 1, .flags = TICK_DISARMED);
    const struct probe *once = START(service, .when = 5, .flags = TICK_CATCH_UP);
    CHECK_EQ(tick_advance(service, 100), 1);
    CHECK_FIRED(once, 5);
    CHECK_EQ(idle->started, 0);
    CHECK_EQ(alarm.sets, 0);
    service_close(service);
}

MANUAL_TEST(arguments, a_null_service_is_refused) {
    const tick_timer timer = START(service, .when = 1)->timer;
    const int results[] = {
        tick_service_create(NULL, NULL),
        tick_service_stop(NULL, 0),
        tick_after(NULL, 1, never_fires, NULL, NULL),
        tick_at(NULL, 1, never_fires, NULL, NULL),
        tick_every(NULL, 1, never_fires, NULL, NULL),
        tick_schedule(NULL, &(tick_spec){.callback = never_fires}, NULL),
        tick_cancel_wait(NULL, timer, 0, NULL),
        tick_reset(NULL, timer, 1),
        tick_reset_at(NULL, timer, 1, 0),
        tick_set_period(NULL, timer, 1),
        tick_fd(NULL),
        tick_poll(NULL, 0),
        tick_advance(NULL, 1),
        tick_jump(NULL, 1),
        tick_get_stats(NULL, &(tick_stats){0}),
    };
    for (size_t i = 0; i < COUNT(results); i++) {
        test_case("call %d", (int)i);
        CHECK_EQ(results[i], -EINVAL);
    }
    CHECK(!tick_cancel(NULL, timer));
    CHECK(!tick_disarm(NULL, timer));
    CHECK(!tick_is_pending(NULL, timer, NULL));
    CHECK(!tick_is_current(NULL));
    CHECK_OK(tick_service_destroy(NULL));
}

MANUAL_TEST(arguments, other_null_pointers_are_refused) {
    CHECK_EQ(tick_after(service, 1, NULL, NULL, NULL), -EINVAL);
    CHECK_EQ(tick_at(service, 1, NULL, NULL, NULL), -EINVAL);
    CHECK_EQ(tick_every(service, 1, NULL, NULL, NULL), -EINVAL);
    CHECK_EQ(tick_schedule(service, NULL, NULL), -EINVAL);
    CHECK_EQ(tick_schedule(service, &(tick_spec){.release = never_released}, NULL), -EINVAL);
    CHECK_EQ(tick_get_stats(service, NULL), -EINVAL);
    CHECK_EQ(tick_pending_count(service), 0);
}

MANUAL_TEST(arguments, bad_durations_and_conditions_change_nothing) {
    const struct probe *probe = START(service, .when = 5, .period = 10);
    const tick_timer timer = probe->timer;
    CHECK_EQ(tick_after(service, -1, never_fires, NULL, NULL), -EINVAL);
    CHECK_EQ(tick_every(service, -1, never_fires, NULL, NULL), -EINVAL);
    CHECK_EQ(tick_every(service, 0, never_fires, NULL, NULL), -EINVAL);
    CHECK_EQ(tick_reset(service, timer, -1), -EINVAL);
    CHECK_EQ(tick_set_period(service, timer, -1), -EINVAL);
    CHECK_EQ(tick_reset_at(service, timer, 1, TICK_IF_EARLIER | TICK_IF_LATER), -EINVAL);
    CHECK_EQ(tick_reset_at(service, timer, 1, TICK_ABSOLUTE), -EINVAL);
    CHECK_EQ(tick_reset_at(service, timer, 1, TICK_IF_LATER << 1), -EINVAL);
    CHECK_EQ(tick_advance(service, -1), -EINVAL);
    CHECK_EQ(tick_jump(service, -1), -EINVAL);
    CHECK_EQ(tick_advance(service, 20), 2);
    CHECK_FIRED(probe, 5, 15);
}

TEST(arguments, a_driver_refuses_the_calls_of_the_others) {
    for (int driver = 0; driver < DRIVERS; driver++) {
        test_case("driver %d", driver);
        const tick_config config = {.driver = driver,
                                    .alarm = host_alarm_hooks(NEW(struct host_alarm, 1))};
        tick_service *service = NULL;
        CHECK_EQ(tick_service_create(&config, &service), driver_exists(driver) ? 0 : -ENOTSUP);
        if (!service) {
            continue;
        }
        const int moved = driver == TICK_DRIVER_MANUAL ? 0 : -ENOTSUP;
        CHECK_EQ(tick_advance(service, 1), moved);
        CHECK_EQ(tick_jump(service, 1), moved);
        CHECK_EQ(tick_poll(service, 0), (TICK_THREADS & ONLY(driver)) ? -ENOTSUP : 0);
        CHECK(driver == TICK_DRIVER_POLL ? tick_fd(service) >= 0 : tick_fd(service) == -ENOTSUP);
        service_close(service);
    }
}

TEST(arguments, structs_are_copied) {
    atomic_int fired = 0;
    tick_config config = {.driver = TICK_DRIVER_MANUAL, .max_timers = 2};
    tick_spec spec = {.callback = count_firing, .arg = &fired, .when = 10, .period = 10};
    tick_service *service = NULL;
    CHECK_OK(tick_service_create(&config, &service));
    config = (tick_config){.max_timers = 1};
    CHECK_OK(tick_schedule(service, &spec, NULL));
    spec = (tick_spec){.callback = never_fires, .when = HOUR};
    CHECK_OK(tick_schedule(service, &spec, NULL));
    CHECK_EQ(tick_advance(service, 30), 3);
    CHECK_EQ(fired, 3);
    service_close(service);
}

static bool never_visits(void *context, const tick_info *info) {
    (void)context;
    (void)info;
    test_fail("a timer was visited that must not be", __FILE__, __LINE__);
}

MANUAL_TEST(arguments, groups_posts_and_listings_refuse_null_pointers) {
    const tick_timer group = probe_group(service, NULL)->timer;
    tick_info info;
    const int results[] = {
        tick_group(NULL, group, never_released, NULL, NULL),
        tick_schedule(service, &(tick_spec){.parent = group}, NULL),
        tick_schedule(service, &(tick_spec){.flags = TICK_POSTED}, NULL),
        tick_post(NULL, 0, never_fires, NULL, NULL),
        tick_post(service, 0, NULL, NULL, NULL),
        tick_service_drain(NULL, 0, 0),
        tick_set_wall_clock(NULL, 0),
        tick_inspect(NULL, group, &info),
        tick_inspect(service, group, NULL),
        tick_for_each(NULL, never_visits, NULL),
        tick_for_each(service, NULL, NULL),
    };
    for (size_t i = 0; i < COUNT(results); i++) {
        test_case("call %d", (int)i);
        CHECK_EQ(results[i], -EINVAL);
    }
    CHECK_EQ(service_stats(service).scheduled, 1);
}
