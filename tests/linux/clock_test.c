/* Which of the system's clocks a service reads and waits on. The linker routes the library's calls
 * through this file, so that a step of the wall clock or a suspend is felt in this process alone.
 */
#include <sys/timerfd.h>
#include <time.h>

#include "tests/linux/interposed.h"
#include "tests/support/support.h"

static _Atomic time_t wall_step, suspended;
static atomic_uint clocks_waited_on;
static _Atomic time_t frozen_second; /* What time() says, unless 0. */
static _Atomic tick_ns stall_after_wall_reading;

int real_clock_gettime(clockid_t clock, struct timespec *now) __asm__("__real_clock_gettime");
int fake_clock_gettime(clockid_t clock, struct timespec *now) __asm__("__wrap_clock_gettime");
time_t real_time(time_t *copy) __asm__("__real_time");
time_t fake_time(time_t *copy) __asm__("__wrap_time");
int real_timerfd_create(int clock, int flags) __asm__("__real_timerfd_create");
int fake_timerfd_create(int clock, int flags) __asm__("__wrap_timerfd_create");

int fake_clock_gettime(clockid_t clock, struct timespec *now) {
    const int result = real_clock_gettime(clock, now);
    now->tv_sec += clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ? wall_step : 0;
    now->tv_sec += clock == CLOCK_BOOTTIME ? suspended : 0;
    if (clock == CLOCK_REALTIME && stall_after_wall_reading != 0) {
        os_sleep(stall_after_wall_reading);
    }
    return result;
}

time_t fake_time(time_t *copy) {
    return frozen_second != 0 && copy == NULL ? frozen_second : real_time(copy);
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

/* False if the test was held up for so long that another second began. */
static bool waits_for_time_to_catch_up(tick_service *service) {
    const time_t second = (time_t)(tick_wall_now(service) / TICK_S(1));
    frozen_second = second - 1;
    const struct probe *probe =
        START(service, .when = TICK_S(second), .flags = TICK_WALL_CLOCK | TICK_ABSOLUTE);
    os_sleep(A_WHILE);
    const int started = probe->started;
    const bool is_same_second = tick_wall_now(service) < TICK_S(second + 1);
    frozen_second = 0;
    AWAIT(probe->released);
    CHECK(started == 0 || !is_same_second);
    return is_same_second;
}

RIG_TEST(clock, a_timer_for_a_whole_second_waits_until_time_shows_it, REAL_CLOCKS,
         ONLY(VENUE_NO_WORKERS)) {
    AWAIT(waits_for_time_to_catch_up(service));
}

static void rearm_for_the_next_second(void *runs, const tick_event *event) {
    const time_t second = time(NULL);
    CHECK(TICK_S(second) >= event->deadline);
    CHECK_OK(tick_reset_at(event->service, event->timer, TICK_S(second + 1), 0));
    ++*(atomic_int *)runs;
}

TEST(clock, a_timer_that_rearms_for_the_next_second_runs_once_in_each) {
    atomic_int runs = 0;
    tick_service *service = SERVICE(.workers = TICK_NO_WORKERS);
    const tick_spec spec = {.callback = rearm_for_the_next_second,
                            .arg = &runs,
                            .when = TICK_S(time(NULL) + 1),
                            .flags = TICK_WALL_CLOCK | TICK_ABSOLUTE | TICK_REUSABLE};
    CHECK_OK(tick_schedule(service, &spec, NULL));
    AWAIT(runs >= 2);
    service_close(service);
}

SERVICE_TEST(clock, a_stall_between_reading_the_two_clocks_makes_no_poll_late,
             .driver = TICK_DRIVER_POLL) {
    const tick_ns due = tick_wall_now(service) + TICK_MS(500);
    const tick_ns latest = tick_deadline(service, TICK_MS(500) + TICK_MS(1));
    stall_after_wall_reading = A_WHILE;
    START(service, .when = due, .flags = TICK_WALL_CLOCK | TICK_ABSOLUTE);
    for (int polls = 0; polls < 2; polls++) {
        const tick_ns next = tick_next_deadline(service);
        CHECK(next <= latest || tick_now(service) > latest);
        CHECK(tick_poll(service, 0) >= 0);
    }
    stall_after_wall_reading = 0;
}
