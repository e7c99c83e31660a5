/* The tick thread's last stretch before a deadline, seen from a wrapper around clock_nanosleep. */
#include "tests/linux/interposed.h"
#include "tests/support/support.h"

/* What tickpool.h allows a sleep that cannot be woken. */
#define STRETCH_MOST TICK_US(100)

static atomic_int sleeps;
static _Atomic tick_ns last_instant;
static struct latch released;

static int sleep_checked(clockid_t clock, int flags, const struct timespec *until,
                         struct timespec *left) {
    const tick_ns instant = TICK_S(until->tv_sec) + until->tv_nsec;
    CHECK_EQ(flags, TIMER_ABSTIME);
    CHECK(instant - os_now() <= STRETCH_MOST);
    last_instant = instant;
    sleeps++;
    return real_clock_nanosleep(clock, flags, until, left);
}

/* A thread that leaves its futex late has no need of the sleep, so it may take another try. */
static bool fires_from_the_sleep(tick_service *service, tick_ns delay) {
    return fire_one(service, delay)->firings[0].deadline == last_instant;
}

SERVICE_TEST(wrapped_sleep, is_how_the_tick_thread_reaches_a_deadline, .workers = 1) {
    sleep_wrapper = sleep_checked;
    AWAIT(fires_from_the_sleep(service, TICK_US(80)));
    AWAIT(fires_from_the_sleep(service, TICK_MS(1)));
}

TEST(wrapped_sleep, is_never_longer_than_the_contract_allows) {
    uint64_t random = SEED();
    sleep_wrapper = sleep_checked;
    for (tick_clock clock = 0; clock <= TICK_CLOCK_BOOTTIME; clock++) {
        tick_service *service = SERVICE(.workers = 1, .clock = clock);
        START(service, .when = HOUR);
        sleeps = 0;
        AWAIT(fire_one(service, random_magnitude(&random, TICK_MS(2))) && sleeps >= 20);
        service_close(service);
    }
}

static int sleep_when_released(clockid_t clock, int flags, const struct timespec *until,
                               struct timespec *left) {
    sleeps++;
    latch_wait(&released);
    return real_clock_nanosleep(clock, flags, until, left);
}

static bool is_held_on_the_way_to(const struct probe *near) {
    if (!tick_is_pending(near->service, near->timer, NULL)) {
        CHECK_OK(tick_reset(near->service, near->timer, TICK_US(80)));
    }
    return sleeps > 0;
}

SERVICE_TEST(wrapped_sleep, loses_no_wake_that_comes_during_it, .workers = 1) {
    START(service, .when = HOUR);
    sleep_wrapper = sleep_when_released;
    const struct probe *near = START(service, .when = TICK_US(80), .flags = TICK_REUSABLE);
    AWAIT(is_held_on_the_way_to(near));
    const struct probe *earlier = START(service, .when = 0, .flags = TICK_ABSOLUTE);
    latch_open(&released);
    AWAIT(earlier->released);
    fire_one(service, TICK_MS(1));
}

static int refuse_to_sleep(clockid_t clock, int flags, const struct timespec *until,
                           struct timespec *left) {
    (void)clock, (void)flags, (void)until, (void)left;
    sleeps++;
    return ENOTSUP;
}

SERVICE_TEST(wrapped_sleep, that_fails_is_tried_once_for_each_deadline, .workers = 1) {
    int timers = 0;
    sleep_wrapper = refuse_to_sleep;
    for (const tick_ns began = os_now(); sleeps < 20; timers++) {
        fire_one(service, TICK_US(80));
        CHECK(os_now() - began < PATIENCE);
    }
    CHECK_BETWEEN(sleeps, 20, 2 * timers); /* A wake may come between two tries. */
}
