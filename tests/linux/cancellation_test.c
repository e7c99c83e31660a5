/* pthread_cancel meets a thread that is in one of the library's functions. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/linux/proc.h"
#include "tests/support/support.h"

struct victim {
    tick_config config;
    bool came_through;
};

static void release_at_a_cancellation_point(void *arg, tick_end why) {
    (void)arg, (void)why;
    pthread_testcancel();
}

/* Nothing in here but the library and the hooks could act on the request. */
static void *call_with_a_request_pending(void *arg) {
    struct victim *victim = arg;
    tick_service *service = NULL;
    tick_timer timer;
    tick_timer group;
    atomic_int fired = 0;
    const tick_spec urgent = {.callback = count_firing, .arg = &fired, .flags = TICK_URGENT};
    const tick_spec lasting = {
        .callback = never_fires, .release = release_at_a_cancellation_point, .when = HOUR};
    CHECK_OK(pthread_cancel(pthread_self()));

    CHECK_OK(tick_service_create(&victim->config, &service));
    CHECK_OK(tick_schedule(service, &lasting, NULL));
    CHECK_OK(tick_group(service, (tick_timer){0}, NULL, NULL, &group));
    CHECK_OK(tick_after(service, HOUR, never_fires, NULL, &timer));
    CHECK_OK(tick_reset(service, timer, HOUR / 2));
    CHECK_OK(tick_schedule(service, &urgent, NULL));
    CHECK_OK(tick_post(service, 1, count_firing, &fired, NULL));
    while (fired < 2) {
        tick_service_drain(service, tick_now(service), TICK_NEVER);
        tick_advance(service, 0);
        tick_poll(service, 0);
    }
    tick_fd(service);
    tick_next_deadline(service);
    CHECK_OK(tick_cancel_wait(service, timer, TICK_NEVER, NULL));
    CHECK(!tick_cancel(service, group));
    CHECK_OK(tick_service_stop(service, TICK_NEVER));
    CHECK_OK(tick_service_destroy(service));

    victim->came_through = true;
    pthread_testcancel();
    return NULL;
}

static void check_comes_through(tick_config config) {
    struct victim victim = {config, false};
    const int descriptors = proc_descriptors();
    pthread_t thread;
    void *result = NULL;
    CHECK_OK(pthread_create(&thread, NULL, call_with_a_request_pending, &victim));
    CHECK_OK(pthread_join(thread, &result));
    CHECK(victim.came_through);
    CHECK(result == PTHREAD_CANCELED);
    CHECK_EQ(proc_descriptors(), descriptors);
    AWAIT(proc_threads("tick-", NULL) == 0);
}

TEST(cancellation, no_function_acts_on_a_request_and_none_loses_it) {
    for (tick_driver driver = 0; driver <= TICK_DRIVER_MANUAL; driver++) {
        for (int workers = TICK_NO_WORKERS; workers <= 1 && driver != TICK_DRIVER_ALARM;
             workers++) {
            test_case("driver %d, workers %d", driver, workers);
            check_comes_through((tick_config){.driver = driver,
                                              .workers = workers,
                                              .slack = TICK_MS(1),
                                              .watchdog = {HOUR, never_reports, NULL}});
        }
    }
}

static tick_ns testing_now(void *unused) {
    (void)unused;
    pthread_testcancel();
    return 0;
}

static void testing_set(void *unused, tick_ns deadline) {
    (void)unused, (void)deadline;
    pthread_testcancel();
}

static void testing_submit(void *unused, void (*run)(void *job), void *job) {
    (void)unused;
    pthread_testcancel();
    run(job);
}

static void *testing_allocate(void *unused, size_t size, size_t alignment) {
    (void)unused;
    pthread_testcancel();
    return aligned_alloc(alignment, size);
}

static void testing_deallocate(void *unused, void *memory, size_t size) {
    (void)unused, (void)size;
    pthread_testcancel();
    free(memory);
}

TEST(cancellation, nor_does_a_hook_that_is_a_cancellation_point) {
    check_comes_through((tick_config){.driver = TICK_DRIVER_ALARM,
                                      .alarm = {testing_now, testing_set, NULL},
                                      .executor = {testing_submit, NULL},
                                      .allocator = {testing_allocate, testing_deallocate, NULL}});
}
