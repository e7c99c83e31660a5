/* Run under libfaketime, whose clocks are far from the kernel's: a wait that confused the two would
 * end at once, or never. */
#include "tests/support/support.h"

/* It makes the monotonic clock count from 1970, not from the boot, or else puts the date far off.
 */
TEST(faked_time, libfaketime_is_loaded) {
    CHECK(os_now() > CENTURY / 5 || time(NULL) < CENTURY / 3 / TICK_S(1));
}

static void keep_time(tick_service *service) {
    START(service, .when = HOUR);
    for (int i = 0; i < 20; i++) {
        fire_one(service, i % 2 ? 0 : TICK_US(200));
    }
    fire_one(service, TICK_MS(30));
    CHECK_BETWEEN(service_stats(service).wakeups, 0, 1000);

    struct probe *held = START(service, .arg = HELD);
    AWAIT(held->started);
    const tick_ns began = os_now();
    CHECK_EQ(tick_cancel_wait(service, held->timer, TICK_MS(5), NULL), -ETIMEDOUT);
    CHECK_EQ(tick_service_stop(service, TICK_MS(5)), -ETIMEDOUT);
    CHECK(os_now() - began >= TICK_MS(10));
    latch_open(&held->gate);
}

TEST(faked_time, timers_and_timeouts_keep_time) {
    for (tick_driver driver = 0; driver <= TICK_DRIVER_POLL; driver++) {
        for (tick_clock clock = 0; clock <= TICK_CLOCK_BOOTTIME; clock++) {
            struct rig rig;
            rig_open(&rig, (tick_config){.driver = driver, .clock = clock}, VENUE_ONE_WORKER);
            keep_time(rig.service);
            rig_close(&rig);
        }
    }
}

static void count_report(void *reports, tick_timer timer, tick_callback callback, tick_ns elapsed) {
    (void)timer, (void)callback, (void)elapsed;
    ++*(atomic_int *)reports;
}

TEST(faked_time, the_watchdog_reports) {
    atomic_int reports = 0;
    tick_service *service = SERVICE(.watchdog = {TICK_MS(5), count_report, &reports});
    struct probe *held = START(service, .arg = HELD);
    AWAIT(reports);
    latch_open(&held->gate);
    service_close(service);
}
