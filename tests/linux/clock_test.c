/* Which of the system's clocks a service reads and waits on. The linker routes the library's calls
 * through this file, so that a step of the wall clock or a suspend is felt in this process alone.
 */
#include <sys/timerfd.h>
#include <time.h>

#include "tests/linux/interposed.h"
#include "tests/support/support.h"

static _Atomic time_t wall_step, suspended;
static atomic_uint clocks_waited_on;

int real_clock_gettime(clockid_t clock, struct timespec *now) __asm__("__real_clock_gettime");
int fake_clock_gettime(clockid_t clock, struct timespec *now) __asm__("__wrap_clock_gettime");
int real_timerfd_create(int clock, int flags) __asm__("__real_timerfd_create");
int fake_timerfd_create(int clock, int flags) __asm__("__wrap_timerfd_create");

int fake_clock_gettime(clockid_t clock, struct timespec *now) {
    const int result = real_clock_gettime(clock, now);
    now->tv_sec += clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ? wall_step : 0;
    now->tv_sec += clock == CLOCK_BOOTTIME ? suspended : 0;
    return result;
}

int fake_timerfd_create(int clock, int flags) {
    clocks_waited_on |= ONLY(clock);
    return real_timerfd_create(clock, flags);
}

static int note_the_clock(clockid_t clock, int flags, const struct timespec *until,
                          struct timespec *left) {
    clocks_waited_on |= ONLY(clock);
    return real_clock_nanosleep(clock, flags, until, left);
}

static tick_ns read_clock(clockid_t clock) {
    struct timespec now;
    CHECK_OK(clock_gettime(clock, &now));
    return TICK_S(now.tv_sec) + now.tv_nsec;
}

TEST(clock, a_service_reads_and_waits_on_the_clock_that_it_was_given) {
    const clockid_t ids[] = {
        [TICK_CLOCK_MONOTONIC] = CLOCK_MONOTONIC, [TICK_CLOCK_BOOTTIME] = CLOCK_BOOTTIME};
    sleep_wrapper = note_the_clock;
    for (tick_clock clock = 0; clock < COUNT(ids); clock++) {
        for (tick_driver driver = 0; driver <= TICK_DRIVER_POLL; driver++) {
            struct rig rig;
            clocks_waited_on = 0;
            rig_open(&rig, (tick_config){.driver = driver, .clock = clock}, VENUE_NO_WORKERS);
            const tick_ns before = read_clock(ids[clock]);
            const tick_ns now = tick_now(rig.service);
            CHECK_BETWEEN(now, before, read_clock(ids[clock]));
            AWAIT(fire_one(rig.service, TICK_US(200)) && clocks_waited_on != 0);
            rig_close(&rig);
            CHECK_EQ(clocks_waited_on,
                     ONLY(driver == TICK_DRIVER_DEFAULT ? CLOCK_MONOTONIC : ids[clock]));
        }
    }
}

TEST(clock, only_the_boot_time_clock_counts_a_suspend) {
    tick_service *monotonic = SERVICE(.driver = TICK_DRIVER_POLL);
    tick_service *boot_time = SERVICE(.driver = TICK_DRIVER_POLL, .clock = TICK_CLOCK_BOOTTIME);
    START(monotonic, .when = HOUR);
    START(boot_time, .when = HOUR);
    suspended = HOUR / TICK_S(1);
    CHECK_EQ(tick_poll(monotonic, 0), 0);
    CHECK_EQ(tick_poll(boot_time, 0), 1);
    service_close(monotonic);
    service_close(boot_time);
}

RIG_TEST(clock, a_step_of_the_wall_clock_has_no_effect, REAL_CLOCKS, ONLY(VENUE_WORKERS)) {
    const time_t steps[] = {3600, -3600, 0};
    const struct probe *far = START(service, .when = HOUR / 2);
    struct probe *held = START(service, .arg = HELD);
    AWAIT(held->started);
    for (size_t i = 0; i < COUNT(steps); i++) {
        const tick_ns began = os_now();
        const struct probe *near = START(service, .when = TICK_MS(2));
        wall_step = steps[i];
        AWAIT(near->released);
        CHECK_EQ(tick_cancel_wait(service, held->timer, TICK_MS(2), NULL), -ETIMEDOUT);
        CHECK(os_now() - began >= TICK_MS(4));
    }
    CHECK_EQ(far->started, 0);
    latch_open(&held->gate);
}
