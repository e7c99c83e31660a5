/* The service's threads as the system sees them. */
#include <pthread.h>
#include <time.h>

#include "tests/linux/proc.h"
#include "tests/support/support.h"

TEST(threads, are_named_for_their_role_and_are_gone_after_destroy) {
    const int descriptors = proc_descriptors();
    tick_service *service =
        SERVICE(.workers = 3, .watchdog = {.after = HOUR, .report = never_reports});
    CHECK_EQ(proc_threads("tick-timer\n", NULL), 1);
    CHECK_EQ(proc_threads("tick-worker\n", NULL), 3);
    CHECK_EQ(proc_threads("tick-watchdog\n", NULL), 1);
    service_close(service);
    AWAIT(proc_threads("tick-", NULL) == 0);
    CHECK_EQ(proc_descriptors(), descriptors);
}

TEST(threads, a_driver_with_no_tick_thread_has_no_workers_by_default) {
    tick_service *service = SERVICE(.driver = TICK_DRIVER_POLL);
    CHECK_EQ(proc_threads("tick-", NULL), 0);
    service_close(service);
}

static void count_worker(void *workers, tick_role role, int index) {
    (void)index;
    *(atomic_int *)workers += role == TICK_ROLE_WORKER;
}

TEST(threads, the_pool_may_have_1024) {
    enum { WORKERS = SCALED(1024) };
    atomic_int workers = 0;
    tick_service *service =
        SERVICE(.workers = WORKERS, .stack_size = 64 * KB, .thread_hook = {count_worker, &workers});
    fire_one(service, 0);
    service_close(service);
    CHECK_EQ(workers, WORKERS);
}

struct stacks {
    _Atomic size_t sizes[TICK_ROLE_WATCHDOG + 1];
};

static void measure_stack(void *context, tick_role role, int index) {
    pthread_attr_t attributes;
    size_t size = 0;
    (void)index;
    CHECK_OK(pthread_getattr_np(pthread_self(), &attributes));
    CHECK_OK(pthread_attr_getstacksize(&attributes, &size));
    CHECK_OK(pthread_attr_destroy(&attributes));
    ((struct stacks *)context)->sizes[role] = size;
}

/* Sizes rise, since glibc hands out a cached stack that is larger than asked for. */
TEST(threads, have_the_stack_size_asked_for) {
    const size_t sizes[] = {64 * KB, 300 * KB + 1, 32 * MB};
    const size_t slack = SANITIZED ? 2 * MB : 64 * KB;
    for (size_t i = 0; i < COUNT(sizes); i++) {
        struct stacks stacks = {0};
        tick_service *service =
            SERVICE(.workers = 1, .stack_size = sizes[i], .thread_hook = {measure_stack, &stacks},
                    .watchdog = {.after = HOUR, .report = never_reports});
        /* The smallest must do for the deepest work: cascading, sorting and compacting. */
        start_many(service, 5 * CROWD, (tick_spec){.callback = do_nothing, .when = TICK_MS(20)}, 7);
        AWAIT(tick_pending_count(service) == 0);
        service_close(service);
        for (size_t role = 0; role < COUNT(stacks.sizes); role++) {
            CHECK_BETWEEN(stacks.sizes[role], sizes[i] / KB * KB, sizes[i] + slack);
        }
    }
}

static uint64_t switches(const pid_t *threads, int count) {
    uint64_t sum = 0;
    for (int i = 0; i < count; i++) {
        sum += proc_status(threads[i], "\nvoluntary_ctxt_switches:", 10) +
               proc_status(threads[i], "nonvoluntary_ctxt_switches:", 10);
    }
    return sum;
}

RIG_TEST(threads, none_is_scheduled_while_there_are_only_far_timers, TICK_THREADS,
         ONLY(VENUE_WORKERS)) {
    pid_t threads[PROC_MOST_THREADS];
    AWAIT(proc_threads("tick-", threads) == RIG_THREADS + 1);
    start_many(service, CROWD, (tick_spec){.callback = never_fires, .when = HOUR}, TICK_S(1));
    fire_one(service, 0);
    AWAIT_STEADY(switches(threads, RIG_THREADS + 1), TICK_MS(300));
}

TEST(threads, an_idle_watchdog_wakes_once_per_interval) {
    const tick_ns after = TICK_MS(20);
    const tick_ns began = os_now();
    pid_t threads[PROC_MOST_THREADS];
    tick_service *service = MANUAL_SERVICE(.watchdog = {.after = after, .report = never_reports});
    CHECK_EQ(proc_threads("tick-", threads), 1);
    os_sleep(10 * after);
    const uint64_t sleeps = proc_status(threads[0], "\nvoluntary_ctxt_switches:", 10);
    CHECK_BETWEEN(sleeps, 0, (os_now() - began) / after + 10);
    service_close(service);
}

static tick_ns processor_time(void) {
    struct timespec used;
    CHECK_OK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used));
    return TICK_S(used.tv_sec) + used.tv_nsec;
}

TEST(threads, spin_burns_the_processor_only_near_a_deadline) {
    tick_service *service = SERVICE(.workers = TICK_NO_WORKERS, .spin = HOUR);
    const struct probe *probe = START(service, .when = 2 * HOUR);
    AWAIT_STEADY(processor_time() / TICK_MS(10), TICK_MS(100));
    CHECK_OK(tick_reset(service, probe->timer, HOUR));
    const tick_ns before = processor_time();
    for (int i = 0; processor_time() - before < TICK_MS(100); i++) {
        CHECK(i < 300); /* This loop alone would use a small part of that. */
        os_sleep(TICK_MS(100));
    }
    service_close(service);
}

RIG_TEST(threads, that_exit_in_a_callback_are_replaced_one_for_one, TICK_THREADS,
         ONLY(VENUE_WORKERS)) {
    const tick_spec spec = {.period = TICK_US(100), .arg = SCRIPT(.on_fire = probe_exit_thread)};
    struct probe *probe = probe_start(service, spec);
    AWAIT(probe->finished >= 20);
    CHECK_OK(tick_cancel_wait(service, probe->timer, PATIENCE, NULL));
    AWAIT(proc_threads("tick-worker", NULL) == RIG_THREADS);
}

SERVICE_TEST(threads, a_repeat_does_not_wake_the_tick_thread_a_second_time, .workers = 1) {
    const struct probe *probe = START(service, .period = TICK_MS(5));
    AWAIT(probe->finished >= 40);
    const tick_stats stats = service_stats(service);
    CHECK_BETWEEN(stats.wakeups, 1, stats.fired + stats.missed + stats.fired / 2);
}
