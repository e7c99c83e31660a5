/* The tick thread: its clock, when it wakes, and `spin`. */
#define EVERY_KIND
#include "tests/support/support.h"

static uint64_t wakeups(const tick_service *service) {
    return service_stats(service).wakeups;
}

/* Arming takes a few wake-ups, however late they come. A periodic tick would leave no such gap. */
RIG_TEST(tick_thread, sleeps_while_there_are_only_far_timers, TICK_THREADS, ONLY(VENUE_WORKERS)) {
    start_many(service, 5 * CROWD, (tick_spec){.callback = never_fires, .when = HOUR}, TICK_S(7));
    AWAIT_STEADY(wakeups(service), TICK_MS(300));
    const uint64_t before = wakeups(service);
    fire_one(service, TICK_MS(1));
    CHECK(wakeups(service) > before);
}

RIG_TEST(tick_thread, is_not_woken_for_each_timer_that_comes_later, TICK_THREADS,
         ONLY(VENUE_WORKERS)) {
    enum { TIMERS = 100 };
    START(service, .when = HOUR);
    for (int i = 0; i < TIMERS; i++) {
        START(service, .when = 2 * HOUR);
        os_sleep(TICK_US(100));
    }
    CHECK_BETWEEN(wakeups(service), 0, TIMERS / 10);
}

/* Load can only merge wake-ups further. */
RIG_TEST(tick_thread, wakes_less_often_for_timers_with_leeway, TICK_THREADS,
         ONLY(VENUE_NO_WORKERS)) {
    enum { TIMERS = 200 };
    atomic_int *fired = NEW(atomic_int, 1);
    const tick_spec spec = {.callback = count_firing, .arg = fired, .leeway = TICK_MS(40)};
    start_many(service, TIMERS, spec, TICK_US(500));
    const uint64_t before = wakeups(service);
    AWAIT(*fired == TIMERS);
    CHECK_BETWEEN(wakeups(service) - before, 0, TIMERS / 10);
}

TEST(tick_thread, with_spin_no_callback_is_early) {
    for (int driver = 0; driver < DRIVERS; driver++) {
        if (driver_exists(driver)) {
            struct rig rig;
            rig_open(&rig, (tick_config){.driver = driver, .spin = TICK_US(300)}, VENUE_ONE_WORKER);
            for (int i = 0; i < 10; i++) {
                fire_one(rig.service, TICK_US(77 * i));
            }
            rig_close(&rig);
        }
    }
}

SERVICE_TEST(tick_thread, that_is_spinning_notices_an_earlier_timer_and_a_stop,
             .spin = TICK_NEVER) {
    const struct probe *far = START(service, .when = HOUR);
    for (int i = 0; i < 3; i++) {
        os_sleep(TICK_MS(1));
        fire_one(service, TICK_US(100));
    }
    CHECK_OK(tick_service_stop(service, TICK_NEVER));
    CHECK_ENDED(far, TICK_END_STOPPED, 0);
}

RIG_TEST(tick_thread, the_next_deadline_is_never_late, ALL, ONLY(VENUE_ONE_WORKER)) {
    CHECK_EQ(tick_next_deadline(service), TICK_NEVER);
    for (int hours = 100; hours > 0; hours--) {
        const struct probe *probe = START(service, .when = hours * HOUR);
        CHECK(tick_next_deadline(service) <= probe_deadline(probe));
    }
}
