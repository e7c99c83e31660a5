/* Where callbacks run: workers, lanes, TICK_DIRECT and the host's executor. */
#define EVERY_KIND
#include "tests/support/support.h"

SERVICE_TEST(pool, has_exactly_the_workers_asked_for, .workers = 5) {
    struct probe *probes[6];
    const tick_ns deadline = tick_deadline(service, TICK_MS(1));
    for (size_t i = 0; i < COUNT(probes); i++) {
        probes[i] = START(service, .when = deadline, .flags = TICK_ABSOLUTE, .arg = HELD);
    }
    AWAIT(service_stats(service).running >= 5);
    os_sleep(A_WHILE);
    CHECK_EQ(service_stats(service).running, 5);
    for (size_t i = 0; i < COUNT(probes); i++) {
        latch_open(&probes[i]->gate);
    }
    AWAIT(service_stats(service).fired == COUNT(probes));
}

TEST(pool, without_workers_callbacks_run_on_one_thread_one_at_a_time) {
    tick_service *service = SERVICE(.workers = TICK_NO_WORKERS);
    struct probe *first = START(service, .arg = HELD);
    const struct probe *second = START(service, .when = 0);
    AWAIT(first->started);
    os_sleep(A_WHILE);
    CHECK_EQ(second->started, 0);
    latch_open(&first->gate);
    AWAIT(probe_ended(second));
    CHECK_EQ(second->firings[0].thread, first->firings[0].thread);
    CHECK(second->firings[0].thread != thread_number());
    service_close(service);
}

/* The blocker stands first, in the middle or last among timers that are due together. */
RIG_TEST(pool, a_blocked_callback_holds_up_none_of_1000_that_are_due_with_it, ALL, MANY_THREADS) {
    enum { OTHERS = 1000 };
    const int places[] = {0, 1, OTHERS / 2, OTHERS - 1, OTHERS};
    for (size_t i = 0; i < COUNT(places); i++) {
        atomic_int *fired = NEW(atomic_int, 1);
        const tick_spec spec = {.callback = count_firing,
                                .arg = fired,
                                .when = tick_deadline(service, TICK_MS(2)),
                                .flags = TICK_ABSOLUTE};
        /* On the manual clock, what is armed after the blocker has started would have to wait. */
        struct probe *gatekeeper = START(service, .flags = TICK_DIRECT, .arg = HELD);
        AWAIT(gatekeeper->started);
        start_many(service, places[i], spec, 0);
        struct probe *blocker = START(service, .when = spec.when, .flags = spec.flags, .arg = HELD);
        start_many(service, OTHERS - places[i], spec, 0);
        latch_open(&gatekeeper->gate);
        AWAIT(blocker->started && *fired == OTHERS);
        latch_open(&blocker->gate);
    }
}

RIG_TEST(pool, a_callback_that_rearms_itself_for_ever_starves_no_other, REAL_CLOCKS, ALL) {
    const struct probe *greedy = START(service, .arg = SCRIPT(.on_fire = probe_rearm));
    AWAIT(greedy->finished >= 3);
    fire_one(service, TICK_US(200));
    const int so_far = greedy->finished;
    AWAIT(greedy->finished > so_far);
}

RIG_TEST(lane, that_is_blocked_holds_up_only_itself_and_occupies_one_worker, REAL_CLOCKS,
         MANY_THREADS) {
    enum { LANES = 500 };
    const uint64_t lane = UINT64_MAX;
    atomic_int *behind = NEW(atomic_int, 1);
    atomic_int *beside = NEW(atomic_int, 1);
    struct probe *blocker = START(service, .lane = lane, .arg = HELD);
    AWAIT(blocker->started);
    start_many(service, 2 * RIG_THREADS,
               (tick_spec){.callback = count_firing, .arg = behind, .lane = lane}, 0);
    /* Among these are lanes that differ from the blocked one in a single bit. */
    for (uint64_t i = 0; i < LANES; i++) {
        const uint64_t other = i < 64 ? lane ^ (UINT64_C(1) << i) : i;
        const tick_spec spec = {.callback = count_firing, .arg = beside, .lane = other};
        CHECK_OK(tick_schedule(service, &spec, NULL));
    }
    fire_one(service, 0);
    AWAIT(*beside == LANES);
    CHECK_EQ(*behind, 0);
    latch_open(&blocker->gate);
    AWAIT(*behind == 2 * RIG_THREADS);
}

RIG_TEST(lane, a_timer_that_waits_in_it_can_be_cancelled_or_moved, REAL_CLOCKS, MANY_THREADS) {
    struct probe *blocker = START(service, .lane = 1, .arg = HELD);
    AWAIT(blocker->started);
    const struct probe *cancelled = START(service, .lane = 1);
    const struct probe *moved = START(service, .lane = 1);
    const struct probe *last = START(service, .lane = 1);
    fire_one(service, 0);
    CHECK(tick_cancel(service, cancelled->timer));
    CHECK_OK(tick_reset(service, moved->timer, HOUR));
    latch_open(&blocker->gate);
    AWAIT(probe_ended(last));
    CHECK_ENDED(cancelled, TICK_END_CANCELLED, 0);
    CHECK_EQ(moved->started, 0);
}

struct tally {
    int runs; /* Plain: the lane alone orders it. */
    atomic_int seen;
};

static void count_slowly(void *arg, const tick_event *event) {
    struct tally *tally = arg;
    const int runs = tally->runs;
    busy_wait(event->deadline % TICK_US(2));
    tally->runs = runs + 1;
    atomic_fetch_add_explicit(&tally->seen, 1, memory_order_relaxed);
}

RIG_TEST(lane, each_run_sees_the_one_before, ALL, MANY_THREADS) {
    enum { LANES = 3, RUNS = 500 };
    struct tally *tallies = NEW(struct tally, LANES);
    for (int i = 0; i < LANES * RUNS; i++) {
        const tick_spec spec = {
            .callback = count_slowly, .arg = &tallies[i % LANES], .lane = 1 + i % LANES};
        CHECK_OK(tick_schedule(service, &spec, NULL));
    }
    for (int i = 0; i < LANES; i++) {
        AWAIT(tallies[i].seen == RUNS);
    }
    CHECK_OK(tick_service_stop(service, TICK_NEVER));
    for (int i = 0; i < LANES; i++) {
        CHECK_EQ(tallies[i].runs, RUNS);
    }
}

RIG_TEST(direct, runs_while_the_only_worker_is_blocked, REAL_CLOCKS, ONLY(VENUE_ONE_WORKER)) {
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    const struct probe *direct = START(service, .period = TICK_US(100), .flags = TICK_DIRECT);
    AWAIT(direct->finished >= 3);
    CHECK(direct->firings[0].thread != blocker->firings[0].thread);
    CHECK(direct->firings[0].thread != thread_number());
    latch_open(&blocker->gate);
}

TEST(direct, runs_inside_the_poll_and_is_never_submitted) {
    struct host_pool pool = {0};
    tick_service *service = MANUAL_SERVICE(.executor = host_pool_hooks(&pool));
    const struct probe *direct = START(service, .flags = TICK_DIRECT);
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK_ENDED(direct, TICK_END_FIRED, 1);
    CHECK_EQ(direct->firings[0].thread, thread_number());
    CHECK_EQ(pool.submitted, 0);
    service_close(service);
}

TEST(executor, runs_the_callbacks_instead_of_workers) {
    struct host_pool pool = {0};
    tick_service *service = SERVICE(.executor = host_pool_hooks(&pool), .workers = 2);
    const struct probe *probe = START(service, .when = 0);
    AWAIT(pool.submitted);
    CHECK(tick_is_pending(service, probe->timer, NULL));
    AWAIT(host_pool_run_one(&pool));
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
    CHECK_EQ(probe->firings[0].thread, thread_number());
    service_close(service);
}

static int advance_by_ten(void *service) {
    return tick_advance(service, 10);
}

static int stop(void *service) {
    return tick_service_stop(service, TICK_NEVER);
}

static int destroy(void *service) {
    return tick_service_destroy(service);
}

/* Returns the result of the call, which must not come before the host has run its job. */
static int call_with_a_job_outstanding(int (*call)(void *service), tick_service *service,
                                       struct host_pool *pool) {
    START(service, .when = 0);
    CHECK_EQ(tick_poll(service, 0), 1);
    struct task task;
    task_start(&task, call, service);
    os_sleep(A_WHILE);
    CHECK(!task.done);
    CHECK(host_pool_run_one(pool));
    return task_join(&task);
}

TEST(executor, advance_stop_and_destroy_wait_for_every_job) {
    struct host_pool pool = {0};
    tick_service *service = MANUAL_SERVICE(.executor = host_pool_hooks(&pool));
    CHECK_BETWEEN(call_with_a_job_outstanding(advance_by_ten, service, &pool), 0, 1);
    CHECK_OK(call_with_a_job_outstanding(stop, service, &pool));
    service_close(service);
    service = MANUAL_SERVICE(.executor = host_pool_hooks(&pool));
    CHECK_OK(call_with_a_job_outstanding(destroy, service, &pool));
}

TEST(executor, that_runs_jobs_inside_submit_can_take_a_long_lane) {
    enum { TIMERS = SCALED(200000) };
    atomic_int fired = 0;
    tick_service *service = MANUAL_SERVICE(.executor = host_inline_executor());
    start_many(service, TIMERS, (tick_spec){.callback = count_firing, .arg = &fired, .lane = 1}, 0);
    CHECK_EQ(tick_advance(service, 0), TIMERS);
    CHECK_EQ(fired, TIMERS);
    service_close(service);
}
