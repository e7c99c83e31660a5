/* The system has no more threads or descriptors. The linker routes pthread_create through here. */
#include <pthread.h>
#include <sys/resource.h>

#include "tests/linux/proc.h"
#include "tests/support/support.h"

static atomic_int threads_left = INT32_MAX;
static atomic_int threads_refused;

int real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                        void *arg) __asm__("__real_pthread_create");
int fake_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                        void *arg) __asm__("__wrap_pthread_create");

int fake_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                        void *arg) {
    if (threads_left == 0) {
        threads_refused++;
        return EAGAIN;
    }
    threads_left--;
    return real_pthread_create(thread, attributes, run, arg);
}

static int try_to_create(tick_config config) {
    struct ledger ledger = {0};
    tick_service *service = NULL;
    config.allocator = ledger_hooks(&ledger);
    const int result = tick_service_create(&config, &service);
    CHECK_EQ(service != NULL, result == 0);
    service_close(service);
    CHECK_EQ(ledger.bytes, 0);
    return result;
}

TEST(exhaustion, each_thread_may_fail_to_start) {
    enum { WORKERS = 3, THREADS = WORKERS + 2 };
    const int descriptors = proc_descriptors();
    const tick_config config = {.workers = WORKERS,
                                .watchdog = {.after = HOUR, .report = never_reports}};
    for (int allowed = 0; allowed <= THREADS; allowed++) {
        test_case("%d threads allowed", allowed);
        threads_left = allowed;
        CHECK_EQ(try_to_create(config), allowed < THREADS ? -EAGAIN : 0);
        AWAIT(proc_threads("tick-", NULL) == 0);
        CHECK_EQ(proc_descriptors(), descriptors);
    }
}

static void exit_with_no_thread_to_spare(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
    threads_left = 0;
    pthread_exit(NULL);
}

TEST(exhaustion, a_thread_that_exits_is_replaced_as_soon_as_that_is_possible) {
    tick_service *service = SERVICE(.workers = 1);
    CHECK_OK(tick_after(service, 0, exit_with_no_thread_to_spare, NULL, NULL));
    AWAIT(threads_refused);
    const struct probe *waiting = START(service, .when = 0);
    threads_left = 1;
    AWAIT(waiting->released);
    CHECK_ENDED(waiting, TICK_END_FIRED, 1);
    service_close(service);
}

TEST(exhaustion, with_no_descriptor_only_the_drivers_that_need_one_fail) {
    tick_service *running = SERVICE(.workers = 1);
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
    fire_one(running, 0);
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_max = limit.rlim_max}));
    const int by_default = try_to_create((tick_config){0});
    const int results[] = {
        try_to_create((tick_config){.driver = TICK_DRIVER_TIMERFD}),
        try_to_create((tick_config){.driver = TICK_DRIVER_POLL, .workers = 2}),
    };
    fire_one(running, TICK_MS(1));
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &limit));
    CHECK_OK(by_default);
    for (size_t i = 0; i < COUNT(results); i++) {
        CHECK_EQ(results[i], -EMFILE);
    }
    service_close(running);
    AWAIT(proc_threads("tick-", NULL) == 0);
}
