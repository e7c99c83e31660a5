/* The service's threads as the system sees them, and callbacks that end theirs. */
#include <pthread.h>
#include <sched.h>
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

static void check_default_workers(tick_driver driver, int workers) {
    tick_service *service = SERVICE(.driver = driver);
    CHECK_EQ(proc_threads("tick-worker", NULL), workers);
    service_close(service);
    AWAIT(proc_threads("tick-", NULL) == 0);
}

TEST(threads, the_default_pool_follows_the_usable_processors_from_2_to_16) {
    cpu_set_t usable;
    CHECK_OK(sched_getaffinity(0, sizeof usable, &usable));
    const int count = CPU_COUNT(&usable);
    check_default_workers(TICK_DRIVER_DEFAULT, count < 2 ? 2 : count > 16 ? 16 : count);
    check_default_workers(TICK_DRIVER_POLL, 0);
    CPU_ZERO(&usable);
    CPU_SET(sched_getcpu(), &usable);
    CHECK_OK(sched_setaffinity(0, sizeof usable, &usable));
    check_default_workers(TICK_DRIVER_TIMERFD, 2);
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
            CHECK_BETWEEN(stacks.sizes[role], sizes[i], sizes[i] + slack);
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

static void exit_the_thread(struct probe *probe) {
    probe->finished++;
    pthread_exit(NULL);
}

static void count_start(void *starts, tick_role role, int index) {
    (void)role;
    CHECK_BETWEEN(index, 0, 1);
    ++*(atomic_int *)starts;
}

TEST(pthread_exit, in_a_callback_finishes_the_timer_and_the_thread_is_replaced) {
    const struct {
        int workers;
        uint64_t lane, flags;
    } cases[] = {{1, 0, 0}, {2, 0, 0}, {2, 1, 0}, {1, 0, TICK_DIRECT}, {TICK_NO_WORKERS, 0, 0}};
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        test_case("case %d", (int)i);
        const int workers = cases[i / 2].workers;
        const int threads = workers > 0 ? 1 + workers : 1;
        atomic_int starts = 0;
        tick_service *service = SERVICE(.driver = i % 2 ? TICK_DRIVER_TIMERFD : TICK_DRIVER_DEFAULT,
                                        .workers = workers, .thread_hook = {count_start, &starts});
        const struct probe *probes[6];
        tick_spec spec = {.when = tick_deadline(service, TICK_MS(1)),
                          .lane = cases[i / 2].lane,
                          .flags = cases[i / 2].flags | TICK_ABSOLUTE};
        for (size_t k = 0; k < COUNT(probes); k++) {
            struct script script = {.on_fire = k % 2 ? NULL : exit_the_thread};
            spec.arg = &script;
            probes[k] = probe_start(service, spec);
        }
        for (size_t k = 0; k < COUNT(probes); k++) {
            AWAIT(probes[k]->released);
            CHECK_ENDED(probes[k], TICK_END_FIRED, 1);
        }
        AWAIT(starts == threads + 3 && proc_threads("tick-", NULL) == threads);
        os_sleep(TICK_MS(1));
        fire_one(service, 0);
        AWAIT(service_stats(service).running == 0 && service_stats(service).live == 0);
        service_close(service);
    }
}

RIG_TEST(pthread_exit, a_repeating_timer_goes_on_and_stop_still_returns, TICK_THREADS,
         ~ONLY(VENUE_HOST_POOL)) {
    const struct probe *probe =
        START(service, .period = TICK_US(100), .arg = SCRIPT(.on_fire = exit_the_thread));
    AWAIT(probe->finished >= 10);
    CHECK_OK(tick_service_stop(service, PATIENCE));
    CHECK_EQ(probe->released, 1);
}

static void exit_from_the_release(struct probe *probe) {
    (void)probe;
    pthread_exit(NULL);
}

RIG_TEST(pthread_exit, in_a_release_still_ends_the_timer, TICK_THREADS, ~ONLY(VENUE_HOST_POOL)) {
    const struct probe *probe = START(service, .arg = SCRIPT(.on_release = exit_from_the_release));
    AWAIT(probe->released);
    CHECK_OK(tick_cancel_wait(service, probe->timer, PATIENCE, NULL));
    fire_one(service, 0);
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
}

static int advance(void *service) {
    return tick_advance(service, 0);
}

MANUAL_TEST(pthread_exit, on_a_thread_of_the_host_leaves_the_rest_for_the_next_call) {
    const struct probe *exiting = START(service, .arg = SCRIPT(.on_fire = exit_the_thread));
    const struct probe *next = START(service, .when = 0);
    run_on_threads(1, advance, service);
    CHECK_ENDED(exiting, TICK_END_FIRED, 1);
    CHECK_EQ(advance(service), 1);
    CHECK_ENDED(next, TICK_END_FIRED, 1);
}

static int run_one_job(void *pool) {
    return host_pool_run_one(pool);
}

TEST(pthread_exit, in_the_pool_of_the_host_passes_the_lane_on) {
    struct host_pool pool = {0};
    tick_service *service = MANUAL_SERVICE(.executor = host_pool_hooks(&pool));
    const struct probe *exiting =
        START(service, .lane = 1, .arg = SCRIPT(.on_fire = exit_the_thread));
    const struct probe *next = START(service, .lane = 1);
    CHECK_EQ(tick_poll(service, 0), 2);
    run_on_threads(1, run_one_job, &pool);
    CHECK(host_pool_run_one(&pool));
    CHECK_ENDED(exiting, TICK_END_FIRED, 1);
    CHECK_ENDED(next, TICK_END_FIRED, 1);
    service_close(service);
}
