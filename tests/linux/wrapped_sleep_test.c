/* Waking the tick thread when something stands between it and the kernel's clock_nanosleep. */
#include <signal.h>
#include <sys/resource.h>

#include "tests/linux/interposed.h"
#include "tests/linux/proc.h"
#include "tests/support/support.h"

static struct wrapper {
    atomic_bool copies, retries;  /* ThreadSanitizer runs a handler only at an atomic or a call. */
    atomic_int entered, released; /* Calls. Each stops before the kernel until it is released. */
} wrapper;

static int sleep_when_released(clockid_t clock, int flags, const struct timespec *until,
                               struct timespec *left) {
    const struct timespec copy = {__atomic_load_n(&until->tv_sec, __ATOMIC_RELAXED),
                                  __atomic_load_n(&until->tv_nsec, __ATOMIC_RELAXED)};
    const int call = ++wrapper.entered;
    while (wrapper.released < call) {
        os_sleep(TICK_US(100));
    }
    int error = 0;
    do {
        error = real_clock_nanosleep(clock, flags, wrapper.copies ? &copy : until, left);
    } while (error == EINTR && wrapper.retries);
    return error;
}

/* The wake comes after the wrapper has the deadline, and before the kernel has it. */
static void wake_inside_the_wrapper(tick_clock clock, void (*meanwhile)(void)) {
    wrapper.entered = wrapper.released = 0;
    sleep_wrapper = sleep_when_released;
    tick_service *service = SERVICE(.workers = 1, .clock = clock);
    AWAIT(wrapper.entered == 1);
    if (meanwhile != NULL) {
        meanwhile();
    }
    const struct probe *probe = START(service, .when = 0);
    os_sleep(TICK_MS(1));
    wrapper.released = INT32_MAX;
    AWAIT(probe->released);
    START(service, .when = HOUR);
    for (int i = 0; i < 3; i++) {
        os_sleep(TICK_MS(1));
        fire_one(service, TICK_US(100));
    }
    service_close(service);
}

TEST(wrapped_sleep, is_woken_though_the_wrapper_copies_the_deadline_or_sleeps_on_after_a_signal) {
    for (int kind = 0; kind < 8; kind++) {
        wrapper.copies = kind & 1;
        wrapper.retries = kind & 2;
        test_case("copies %d, retries %d, clock %d", wrapper.copies, wrapper.retries, kind / 4);
        wake_inside_the_wrapper((tick_clock)(kind / 4), NULL);
    }
}

static void hosts_handler(int number) {
    (void)number;
}

static void handle_sigurg(void) {
    CHECK(signal(SIGURG, hosts_handler) != SIG_ERR);
}

static void reset_sigurg(void) {
    CHECK(signal(SIGURG, SIG_DFL) != SIG_ERR);
}

TEST(wrapped_sleep, is_woken_though_the_host_has_just_set_the_action) {
    wrapper.copies = true;
    wake_inside_the_wrapper(TICK_CLOCK_MONOTONIC, reset_sigurg);
    wake_inside_the_wrapper(TICK_CLOCK_MONOTONIC, handle_sigurg);
}

static int refuse_to_sleep(clockid_t clock, int flags, const struct timespec *until,
                           struct timespec *left) {
    (void)clock, (void)flags, (void)until, (void)left;
    wrapper.entered++;
    return ENOTSUP;
}

TEST(wrapped_sleep, that_fails_is_not_tried_for_ever) {
    sleep_wrapper = refuse_to_sleep;
    tick_service *service = SERVICE(.workers = 1);
    AWAIT(wrapper.entered);
    os_sleep(A_WHILE);
    fire_one(service, TICK_MS(2));
    CHECK_BETWEEN(wrapper.entered, 1, 2);
    service_close(service);
}

TEST(wrapped_sleep, is_not_begun_if_the_system_has_no_timer_to_repeat_the_signal) {
    sleep_wrapper = refuse_to_sleep;
    CHECK_OK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0}));
    tick_service *service = SERVICE(.workers = 1);
    os_sleep(A_WHILE);
    fire_one(service, TICK_MS(2));
    CHECK_EQ(wrapper.entered, 0);
    service_close(service);
}
