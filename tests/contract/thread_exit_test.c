/* Callbacks that end their thread. */
#define EVERY_KIND
#include "tests/support/support.h"

static void count_start(void *starts, tick_role role, int index) {
    (void)role;
    CHECK_BETWEEN(index, 0, 1);
    ++*(atomic_int *)starts;
}

TEST(thread_exit, in_a_callback_finishes_the_timer_and_the_thread_is_replaced) {
    const struct {
        int workers;
        uint64_t lane, flags;
    } cases[] = {{1, 0, 0}, {2, 0, 0}, {2, 1, 0}, {1, 0, TICK_DIRECT}, {TICK_NO_WORKERS, 0, 0}};
    for (size_t i = 0; i < (os_has_descriptors ? 2 : 1) * COUNT(cases); i++) {
        test_case("case %d", (int)i);
        const int workers = cases[i % COUNT(cases)].workers;
        const int threads = workers > 0 ? 1 + workers : 1;
        atomic_int starts = 0;
        tick_service *service =
            SERVICE(.driver = i < COUNT(cases) ? TICK_DRIVER_DEFAULT : TICK_DRIVER_TIMERFD,
                    .workers = workers, .thread_hook = {count_start, &starts});
        const struct probe *probes[6];
        tick_spec spec = {.when = tick_deadline(service, TICK_MS(1)),
                          .lane = cases[i % COUNT(cases)].lane,
                          .flags = cases[i % COUNT(cases)].flags | TICK_ABSOLUTE};
        for (size_t k = 0; k < COUNT(probes); k++) {
            struct script script = {.on_fire = k % 2 ? NULL : probe_exit_thread};
            spec.arg = &script;
            probes[k] = probe_start(service, spec);
        }
        for (size_t k = 0; k < COUNT(probes); k++) {
            AWAIT(probe_ended(probes[k]));
            CHECK_ENDED(probes[k], TICK_END_FIRED, 1);
        }
        AWAIT(starts == threads + 3);
        os_sleep(TICK_MS(1));
        fire_one(service, 0);
        AWAIT(service_stats(service).running == 0 && service_stats(service).live == 0);
        service_close(service);
    }
}

RIG_TEST(thread_exit, a_repeating_timer_goes_on_and_stop_still_returns, TICK_THREADS,
         ~ONLY(VENUE_HOST_POOL)) {
    probes_need_releases();
    const struct probe *probe =
        START(service, .period = TICK_US(100), .arg = SCRIPT(.on_fire = probe_exit_thread));
    AWAIT(probe->finished >= 10);
    CHECK_OK(tick_service_stop(service, PATIENCE));
    CHECK_EQ(probe->released, 1);
}

static void exit_from_the_release(struct probe *probe) {
    (void)probe;
    os_thread_exit();
}

RIG_TEST(thread_exit, in_a_release_still_ends_the_timer, TICK_THREADS, ~ONLY(VENUE_HOST_POOL)) {
    const struct probe *probe = START(service, .arg = SCRIPT(.on_release = exit_from_the_release));
    AWAIT(probe_ended(probe));
    CHECK_OK(tick_cancel_wait(service, probe->timer, PATIENCE, NULL));
    fire_one(service, 0);
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
}

static int advance(void *service) {
    return tick_advance(service, 0);
}

MANUAL_TEST(thread_exit, on_a_thread_of_the_host_leaves_the_rest_for_the_next_call) {
    const struct probe *exiting = START(service, .arg = SCRIPT(.on_fire = probe_exit_thread));
    const struct probe *next = START(service, .when = 0);
    run_on_threads(1, advance, service);
    CHECK_ENDED(exiting, TICK_END_FIRED, 1);
    CHECK_EQ(advance(service), 1);
    CHECK_ENDED(next, TICK_END_FIRED, 1);
}

static int run_one_job(void *pool) {
    return host_pool_run_one(pool);
}

TEST(thread_exit, in_the_pool_of_the_host_passes_the_lane_on) {
    struct host_pool pool = {0};
    tick_service *service = MANUAL_SERVICE(.executor = host_pool_hooks(&pool));
    const struct probe *exiting =
        START(service, .lane = 1, .arg = SCRIPT(.on_fire = probe_exit_thread));
    const struct probe *next = START(service, .lane = 1);
    CHECK_EQ(tick_poll(service, 0), 2);
    run_on_threads(1, run_one_job, &pool);
    CHECK(host_pool_run_one(&pool));
    CHECK_ENDED(exiting, TICK_END_FIRED, 1);
    CHECK_ENDED(next, TICK_END_FIRED, 1);
    service_close(service);
}
