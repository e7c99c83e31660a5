/* What parking on condition variables could get wrong, where a futex cannot. This file defines two
 * of the C library's functions, and so stands between the library and the real ones. */
#include <dlfcn.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/support.h"

static _Atomic time_t wall_step;
static atomic_int conditions_to_refuse;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int clock_gettime(clockid_t clock, struct timespec *now) {
    static int (*_Atomic real)(clockid_t, struct timespec *);
    if (real == NULL) {
        real = dlsym(RTLD_NEXT, "clock_gettime");
    }
    const int result = real(clock, now);
    now->tv_sec += clock == CLOCK_REALTIME ? wall_step : 0;
    return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int pthread_condattr_init(pthread_condattr_t *attributes) {
    static int (*_Atomic real)(pthread_condattr_t *);
    if (real == NULL) {
        real = dlsym(RTLD_NEXT, "pthread_condattr_init");
    }
    int left = conditions_to_refuse;
    while (left > 0 && !atomic_compare_exchange_weak(&conditions_to_refuse, &left, left - 1)) {
    }
    return left > 0 ? ENOMEM : real(attributes);
}

static tick_ns processor_time(void) {
    struct timespec used;
    CHECK_OK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used));
    return TICK_S(used.tv_sec) + used.tv_nsec;
}

/* A timer fires, and a wait for a running callback times out, neither early nor by spinning. */
static bool keeps_time_idly(tick_service *service, const struct probe *held) {
    const tick_ns began = os_now();
    const tick_ns used = processor_time();
    fire_one(service, A_WHILE);
    CHECK_EQ(tick_cancel_wait(service, held->timer, A_WHILE, NULL), -ETIMEDOUT);
    CHECK(os_now() - began >= 2 * A_WHILE);
    return processor_time() - used < A_WHILE / 2;
}

/* The kernel does not see the step. So a limit that was worked out from the wall clock would be an
 * hour too late, and the wait would hang, or an hour too early, and the wait would spin. */
SERVICE_TEST(portable, a_step_of_the_wall_clock_disturbs_no_wait, .workers = 2) {
    const time_t steps[] = {3600, -3600, 0};
    struct probe *held = START(service, .arg = HELD);
    AWAIT(held->started);
    for (size_t i = 0; i < COUNT(steps); i++) {
        wall_step = steps[i];
        AWAIT(keeps_time_idly(service, held));
    }
    latch_open(&held->gate);
}

SERVICE_TEST(portable, a_thread_that_gets_no_condition_variable_loses_no_wake, .workers = 2) {
    conditions_to_refuse = 1000;
    AWAIT(fire_one(service, TICK_MS(1)) && conditions_to_refuse == 0);
    fire_one(service, TICK_MS(1));
}

static void *wait_with_a_request_pending(void *arg) {
    struct probe *held = arg;
    CHECK_OK(pthread_cancel(pthread_self()));
    CHECK_EQ(tick_cancel_wait(held->service, held->timer, A_WHILE, NULL), -ETIMEDOUT);
    latch_open(&held->gate);
    pthread_testcancel();
    return NULL;
}

SERVICE_TEST(portable, a_wait_is_no_cancellation_point_and_loses_no_request, .workers = 1) {
    struct probe *held = START(service, .arg = HELD);
    AWAIT(held->started);
    pthread_t thread;
    void *result = NULL;
    CHECK_OK(pthread_create(&thread, NULL, wait_with_a_request_pending, held));
    CHECK_OK(pthread_join(thread, &result));
    CHECK(held->gate.open);
    CHECK(result == PTHREAD_CANCELED);
}

/* ThreadSanitizer does not let the child of a threaded process start threads. */
#if !SANITIZED
/* The parent's threads are parked in the buckets' lists, on stacks that the child's threads reuse.
 * With so many services, the child's words fall into the same buckets. */
TEST(portable, the_child_of_a_fork_finds_nobody_parked) {
    enum { SERVICES = 50 };
    tick_service *services[SERVICES];
    for (int i = 0; i < SERVICES; i++) {
        services[i] = SERVICE(.workers = 1);
        fire_one(services[i], 0);
    }
    const int process = os_fork();
    if (process == 0) {
        alarm(TEST_LIMIT_SECONDS);
        for (int i = 0; i < SERVICES; i++) {
            services[i] = SERVICE(.workers = 1);
        }
    }
    for (int i = 0; i < SERVICES; i++) {
        fire_one(services[i], 0);
        service_close(services[i]);
    }
    os_fork_join(process);
}
#endif
