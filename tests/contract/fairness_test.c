/* Whose turn it is: lanes and sweeps beside other work, and what ended timers leave behind. */
#include "tests/support/support.h"

enum { BACKLOG = 500, SLICE = 1024 };

/* Counts some events, and notes how many came before a probe's firing. */
struct tally {
    atomic_int events;
    atomic_int ahead;
};

static void note_those_ahead(struct probe *probe) {
    struct tally *tally = probe->script.context;
    tally->ahead = tally->events;
}

static const struct probe *start_noting(tick_service *service, struct tally *tally,
                                        tick_spec spec) {
    spec.arg = SCRIPT(.on_fire = note_those_ahead, .context = tally);
    return probe_start(service, spec);
}

/* ---- Lanes ---- */

TEST(fairness, on_an_executor_a_timer_waits_for_one_turn_of_each_busy_lane) {
    for (uint64_t lane = 0; lane <= 3; lane += 3) {
        struct tally tally = {0};
        struct host_alarm alarm = {0};
        struct host_pool pool = {0};
        tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
        start_many(service, BACKLOG, (tick_spec){count_firing, &tally.events, .lane = 1}, 0);
        start_many(service, BACKLOG, (tick_spec){count_firing, &tally.events, .lane = 2}, 0);
        start_noting(service, &tally, (tick_spec){.lane = lane});
        CHECK_EQ(tick_poll(service, 0), 2 * BACKLOG + 1);
        CHECK(host_pool_run_one(&pool));
        CHECK_EQ(tally.events, 1);
        host_pool_run_all(&pool);
        CHECK_EQ(tally.ahead, 2);
        CHECK_EQ(tally.events, 2 * BACKLOG);
        service_close(service);
    }
}

static void run_the_hosts_jobs(struct probe *probe) {
    host_pool_run_all(probe->script.context);
}

static void submit_or_run_lane_1(void *pool, void (*run)(void *job), void *job) {
    if (tick_job_lane(job) == 1) {
        run(job);
    } else {
        host_pool_hooks(pool).submit(pool, run, job);
    }
}

TEST(fairness, a_lane_goes_on_while_the_host_runs_it_inside_another_callback) {
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = {submit_or_run_lane_1, &pool});
    START(service, .lane = 2);
    const struct probe *second = START(service, .lane = 2);
    START(service, .lane = 1, .arg = SCRIPT(.on_fire = run_the_hosts_jobs, .context = &pool));
    CHECK_EQ(tick_poll(service, 0), 3);
    CHECK(second->finished);
    service_close(service);
}

TEST(fairness, a_hosts_thread_is_not_kept_by_a_lane_of_cancelled_timers) {
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
    start_many(service, BACKLOG, (tick_spec){never_fires, .when = HOUR}, 0);
    const tick_timer *timers = start_many(service, BACKLOG, (tick_spec){never_fires, .lane = 1}, 0);
    CHECK_EQ(tick_poll(service, 0), BACKLOG);
    for (int i = 0; i < BACKLOG; i++) {
        CHECK(tick_cancel(service, timers[i]));
    }
    CHECK(host_pool_run_one(&pool));
    CHECK_BETWEEN(service_stats(service).backlog, BACKLOG - 130, BACKLOG - 1);
    host_pool_run_all(&pool);
    service_close(service);
}

/* The chain's worker adds each post to the job that it is running, until other work arrives. */
static void chain_on(void *arg, const tick_event *event) {
    struct tally *tally = arg;
    if (++tally->events == BACKLOG / 10) {
        start_noting(event->service, tally, (tick_spec){.lane = 1, .flags = TICK_POSTED});
    }
    if (tally->events < BACKLOG) {
        CHECK_OK(tick_post(event->service, 0, chain_on, tally, NULL));
    }
}

SERVICE_TEST(fairness, a_chain_of_posts_gives_way_to_work_that_arrives, .workers = 1) {
    struct tally tally = {0};
    CHECK_OK(tick_post(service, 0, chain_on, &tally, NULL));
    AWAIT(tally.events == BACKLOG);
    CHECK_EQ(tally.ahead, BACKLOG / 10);
}

static void post_and_block(void *arg, const tick_event *event) {
    atomic_int *links = arg;
    const int place = ++*links;
    if (place < BACKLOG) {
        CHECK_OK(tick_post(event->service, 0, post_and_block, links, NULL));
        AWAIT(place % 7 != 0 || *links > place);
    }
}

SERVICE_TEST(fairness, a_post_does_not_wait_for_the_blocked_callback_that_made_it, .workers = 2) {
    atomic_int links = 0;
    CHECK_OK(tick_post(service, 0, post_and_block, &links, NULL));
    CHECK_OK(tick_service_drain(service, 0, PATIENCE));
    CHECK_EQ(links, BACKLOG);
}

/* Only one worker is let go, so the turns are counted exactly. */
TEST(fairness, on_workers_a_callback_waits_for_one_turn_of_each_busy_lane) {
    for (int i = 0; i < 3; i++) {
        test_case("case %d", i);
        const int workers = i == 0 ? 1 : 2;
        const uint64_t flags = i == 2 ? 0 : TICK_POSTED;
        struct tally tally = {0};
        tick_service *service = ALARM_SERVICE(NEW(struct host_alarm, 1), .workers = workers);
        struct probe *blockers[2];
        for (int k = 0; k < workers; k++) {
            blockers[k] = START(service, .flags = TICK_POSTED, .arg = HELD);
            AWAIT(blockers[k]->started);
        }
        for (uint64_t lane = 1; lane <= 2; lane++) {
            start_many(service, BACKLOG,
                       (tick_spec){count_firing, &tally.events, .lane = lane, .flags = flags}, 0);
        }
        start_noting(service, &tally, (tick_spec){.lane = 3});
        CHECK(tick_poll(service, 0) > 0);
        latch_open(&blockers[0]->gate);
        AWAIT(tally.events == 2 * BACKLOG);
        latch_open(&blockers[workers - 1]->gate);
        service_close(service);
        CHECK_EQ(tally.ahead, 2);
    }
}

TEST(fairness, cancelled_timers_do_not_use_up_the_turns_of_their_lane) {
    struct tally tally = {0};
    struct host_pool pool = {0};
    tick_service *service = MANUAL_SERVICE(.executor = host_pool_hooks(&pool));
    start_many(service, BACKLOG, (tick_spec){count_firing, &tally.events, .lane = 1}, 0);
    const tick_timer *doomed = start_many(service, 50, (tick_spec){never_fires, .lane = 2}, 0);
    start_noting(service, &tally, (tick_spec){.lane = 2});
    CHECK_EQ(tick_poll(service, 0), BACKLOG + 51);
    for (int i = 0; i < 50; i++) {
        CHECK(tick_cancel(service, doomed[i]));
    }
    host_pool_run_all(&pool);
    CHECK_BETWEEN(tally.ahead, 1, 2);
    service_close(service);
}

/* The first job's timers are found due together, and its worker blocks in the first of them. */
TEST(fairness, a_timer_behind_a_blocked_one_does_not_wait_for_a_later_backlog) {
    struct tally tally = {0};
    tick_service *service = ALARM_SERVICE(NEW(struct host_alarm, 1), .workers = 2);
    struct probe *elsewhere = START(service, .flags = TICK_POSTED, .arg = HELD);
    AWAIT(elsewhere->started);
    struct probe *blocker = START(service, .arg = HELD);
    const struct probe *behind = start_noting(service, &tally, (tick_spec){0});
    CHECK_EQ(tick_poll(service, 0), 2);
    AWAIT(blocker->started);
    for (uint64_t lane = 1; lane <= BACKLOG; lane++) {
        CHECK_OK(tick_post(service, lane, count_firing, &tally.events, NULL));
    }
    latch_open(&elsewhere->gate);
    AWAIT(probe_ended(behind));
    CHECK_BETWEEN(tally.ahead, 0, 2 * 2);
    latch_open(&blocker->gate);
    service_close(service);
}

/* ---- Sweeps ---- */

static tick_timer start_group(tick_service *service, tick_spec spec, int children,
                              atomic_int *released) {
    tick_timer group;
    spec.flags = TICK_GROUP;
    CHECK_OK(tick_schedule(service, &spec, &group));
    const tick_spec child = {never_fires, released, count_end, .when = TICK_NEVER, .parent = group};
    for (int i = 0; i < children; i++) {
        CHECK_OK(tick_schedule(service, &child, NULL));
    }
    return group;
}

/* With no pool, each poll hands out a single timer. */
TEST(fairness, a_timer_behind_a_backlog_waits_for_a_few_slices_of_a_large_group) {
    enum { CHILDREN = SCALED(300000) };
    for (int has_pool = 0; has_pool <= 1; has_pool++) {
        struct tally tally = {0};
        struct host_alarm alarm = {.now = 1};
        struct host_pool pool = {0};
        tick_service *service = ALARM_SERVICE(&alarm, .executor = has_pool ? host_pool_hooks(&pool)
                                                                           : (tick_executor){0});
        start_group(service, (tick_spec){0}, CHILDREN, &tally.events);
        start_many(service, CROWD, (tick_spec){.callback = do_nothing}, 0);
        const struct probe *last = start_noting(service, &tally, (tick_spec){0});
        while (tally.events < CHILDREN || !last->finished) {
            const int before = tally.events;
            CHECK(tick_poll(service, has_pool ? 0 : 1) >= 0);
            host_pool_run_one(&pool);
            CHECK_BETWEEN(tally.events - before, 0, SLICE);
        }
        CHECK_BETWEEN(tally.ahead, 0, 2 * SLICE);
        host_pool_run_all(&pool);
        service_close(service);
    }
}

MANUAL_TEST(fairness, a_small_group_does_not_wait_for_the_whole_sweep_of_a_large_one) {
    atomic_int large = 0;
    atomic_int small = 0;
    start_group(service, (tick_spec){0}, 20 * SLICE, &large);
    start_group(service, (tick_spec){0}, 1, &small);
    while (small == 0) {
        CHECK(tick_poll(service, 0) >= 0);
    }
    CHECK_BETWEEN(large, 0, 2 * SLICE);
    CHECK_OK(tick_service_stop(service, 0));
}

enum { REQUESTS = 1000, CHILDREN_EACH = 10, IN_FLIGHT = REQUESTS * (CHILDREN_EACH + 1) };

static atomic_int children_released;
static int requests_started;

static void start_request(void *lane, const tick_event *event) {
    const tick_spec spec = {start_request, lane, .when = 1, .lane = (uintptr_t)lane};
    requests_started++;
    start_group(event->service, spec, CHILDREN_EACH, &children_released);
}

/* With a cap, no start may be refused for the sake of timers that have ended. */
TEST(fairness, sweeping_keeps_pace_with_a_closed_loop_of_groups_in_lanes) {
    for (int i = 0; i < 3; i++) {
        test_case("case %d", i);
        struct host_alarm alarm = {0};
        struct host_pool pool = {0};
        tick_service *service =
            ALARM_SERVICE(&alarm, .max_timers = i == 2 ? IN_FLIGHT * 3 / 2 : 0,
                          .executor = i == 1 ? host_pool_hooks(&pool) : (tick_executor){0});
        children_released = requests_started = 0;
        for (uintptr_t lane = 1; lane <= REQUESTS; lane++) {
            start_request((void *)lane, &(tick_event){.service = service});
        }
        while (requests_started < (IS_SLOW ? 10 : 50) * REQUESTS) {
            alarm.now++;
            CHECK(tick_poll(service, 100) >= 0);
            host_pool_run_all(&pool);
            CHECK_BETWEEN(requests_started * CHILDREN_EACH - children_released, 0, 3 * IN_FLIGHT);
        }
        service_close(service);
    }
}

struct nest {
    tick_service *service;
    tick_timer group;
    int depth, released;
};

static void wait_for_own_group(void *arg, tick_end why) {
    struct nest *nest = arg;
    (void)why;
    CHECK_BETWEEN(++nest->depth, 1, 2);
    CHECK_EQ(tick_cancel_wait(nest->service, nest->group, TICK_NEVER, NULL), -EDEADLK);
    nest->depth--;
    nest->released++;
}

/* The group is cancelled, fires, is stopped, or is ended by the release of one child. */
TEST(fairness, releases_that_wait_for_their_own_group_do_not_nest) {
    for (int way = 0; way < 4; way++) {
        test_case("way %d", way);
        struct nest nest = {.service = MANUAL_SERVICE()};
        CHECK_OK(tick_group(nest.service, (tick_timer){0}, NULL, NULL, &nest.group));
        const tick_spec child = {never_fires, &nest, wait_for_own_group, .when = HOUR,
                                 .parent = nest.group};
        const tick_timer *children = start_many(nest.service, CROWD, child, 0);
        if (way == 1) {
            CHECK_OK(tick_reset(nest.service, nest.group, 0));
            CHECK_EQ(tick_advance(nest.service, 0), 1);
        } else if (way == 2) {
            CHECK_OK(tick_service_stop(nest.service, 0));
        } else {
            tick_cancel(nest.service, way == 0 ? nest.group : children[0]);
        }
        CHECK_EQ(nest.released, CROWD);
        service_close(nest.service);
    }
}
