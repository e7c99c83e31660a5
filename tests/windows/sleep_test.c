/* The tick thread's sleep, when the waitable timers and the performance counter disagree. The
 * linker's --wrap puts this file between the library and both. */
#include <windows.h>

#include "tests/support/support.h"

#define IMPORT(prefix, function) __asm__(#prefix "___imp_" #function)

extern __typeof__(&QueryPerformanceCounter) real_counter IMPORT(__real, QueryPerformanceCounter);
extern __typeof__(&SetWaitableTimer) real_set IMPORT(__real, SetWaitableTimer);

static _Atomic int64_t counts_skipped;
static atomic_int delay_divisor = 1;
static atomic_int delays_set;
static atomic_int stalls_left;
static _Atomic int64_t wall_due; /* The last setting on the wall clock, and its timer. */
static _Atomic HANDLE wall_timer;

static BOOL WINAPI skipping_counter(LARGE_INTEGER *count) {
    const BOOL done = real_counter(count);
    count->QuadPart += counts_skipped;
    return done;
}

static BOOL WINAPI hasty_set(HANDLE timer, const LARGE_INTEGER *due, LONG period,
                             PTIMERAPCROUTINE routine, void *arg, BOOL resume) {
    const bool is_delay = due->QuadPart < 0;
    if (is_delay && stalls_left > 0) {
        os_sleep(A_WHILE);
        stalls_left--;
    }
    const LARGE_INTEGER changed = {.QuadPart = due->QuadPart / (is_delay ? delay_divisor : 1)};
    const BOOL done = real_set(timer, &changed, period, routine, arg, resume);
    if (is_delay) {
        delays_set++;
    } else {
        wall_timer = timer;
        wall_due = due->QuadPart;
    }
    return done;
}

__typeof__(real_counter) wrapped_counter IMPORT(__wrap, QueryPerformanceCounter) = skipping_counter;
__typeof__(real_set) wrapped_set IMPORT(__wrap, SetWaitableTimer) = hasty_set;

/* Moves the wall clock on, as its timer sees it. */
static void wall_clock_step(tick_ns duration) {
    const LARGE_INTEGER due = {.QuadPart = wall_due - duration / 100};
    CHECK(real_set(wall_timer, &due, 0, NULL, NULL, FALSE));
}

/* The counter and the wall clock go on, and a timer that was set for a delay does not. */
static void suspend_for(tick_ns duration) {
    LARGE_INTEGER rate;
    QueryPerformanceFrequency(&rate);
    counts_skipped += duration / TICK_S(1) * rate.QuadPart;
    wall_clock_step(duration);
}

static const struct probe *start_and_sleep(tick_service *service, tick_ns delay) {
    wall_due = 0;
    const struct probe *probe = START(service, .when = delay);
    AWAIT(wall_due != 0);
    AWAIT_STEADY(service_stats(service).wakeups, TICK_MS(300));
    return probe;
}

SERVICE_TEST(sleep, a_waitable_timer_that_goes_off_early_fires_nothing_early, .workers = 1) {
    delay_divisor = 4;
    delays_set = 0;
    AWAIT(fire_one(service, TICK_MS(50)) && delays_set > 5); /* The probe checks the time. */
    delay_divisor = 1;
}

SERVICE_TEST(sleep, a_delay_that_a_stall_has_made_too_long_is_set_again, .workers = 1) {
    delays_set = 0;
    stalls_left = 5;
    START(service, .when = HOUR);
    AWAIT(delays_set > 5);
}

SERVICE_TEST(sleep, a_step_of_the_wall_clock_fires_nothing, .workers = 1) {
    const struct probe *probe = start_and_sleep(service, HOUR);
    const uint64_t before = service_stats(service).wakeups;
    wall_clock_step(2 * HOUR);
    AWAIT(service_stats(service).wakeups > before);
    os_sleep(A_WHILE);
    CHECK_EQ(probe->started, 0);
}

TEST(sleep, what_fell_due_during_suspend_fires_on_resuming) {
    for (int clock = TICK_CLOCK_MONOTONIC; clock <= TICK_CLOCK_BOOTTIME; clock++) {
        tick_service *service = SERVICE(.clock = clock);
        const struct probe *probe = start_and_sleep(service, HOUR);
        suspend_for(HOUR + TICK_S(2));
        AWAIT(probe->released);
        CHECK_ENDED(probe, TICK_END_FIRED, 1);
        service_close(service);
    }
}

SERVICE_TEST(sleep, the_farthest_deadline_is_slept_for, .workers = 1) {
    const struct probe *probe = START(service, .when = TICK_NEVER - 1, .flags = TICK_ABSOLUTE);
    AWAIT_STEADY(service_stats(service).wakeups, TICK_MS(100));
    CHECK_EQ(probe->started, 0);
}

TEST(sleep, the_clock_is_the_performance_counter_even_after_a_century) {
    LARGE_INTEGER rate;
    QueryPerformanceFrequency(&rate);
    const int64_t century = CENTURY / TICK_S(1) * rate.QuadPart;
    counts_skipped += century;
    tick_service *service = SERVICE(.workers = 1);
    const tick_ns before = os_now();
    const tick_ns now = tick_now(service);
    CHECK_BETWEEN(now, before, os_now());
    CHECK(now > CENTURY);
    service_close(service);
    counts_skipped -= century;
}
