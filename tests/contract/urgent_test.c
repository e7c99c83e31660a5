/* TICK_URGENT: what such a timer overtakes, and the thread that the pool keeps for it. */
#define EVERY_KIND
#include "tests/support/support.h"

enum {
    BURST = 3 * CROWD,
    BATCH_MOST = 2048, /* No batch is larger than a slice of work. */
    QUEUED = 40,
};

/* Counts the firings of ordinary timers, and notes how many came before an urgent one. */
struct tally {
    atomic_int fired;
    atomic_int ahead;
};

static void note_those_ahead(struct probe *probe) {
    struct tally *tally = probe->script.context;
    tally->ahead = tally->fired;
}

static const struct probe *start_urgent(tick_service *service, struct tally *tally, tick_ns when,
                                        uint64_t lane) {
    return START(service, .when = when, .lane = lane, .flags = TICK_URGENT,
                 .arg = SCRIPT(.on_fire = note_those_ahead, .context = tally));
}

static void start_ordinary(tick_service *service, struct tally *tally, int count, uint64_t lane) {
    start_many(service, count, (tick_spec){count_firing, &tally->fired, .lane = lane}, 1);
}

static void await_backlog(const tick_service *service, uint64_t backlog) {
    AWAIT(service_stats(service).backlog == backlog);
}

/* ---- Overtaking ---- */

TEST(urgent, overtakes_a_burst_that_was_due_earlier_under_every_queue) {
    for (int i = 0; i < 4 * QUEUES; i++) {
        test_case("case %d", i);
        struct tally tally = {0};
        const uint64_t lane = i % 2;
        tick_service *service =
            MANUAL_SERVICE(.queue = i / 4,
                           .executor = i & 2 ? host_inline_executor() : (tick_executor){0});
        start_ordinary(service, &tally, CROWD, lane);
        const struct probe *urgent = start_urgent(service, &tally, HOUR, lane);
        CHECK_EQ(tick_jump(service, HOUR), CROWD + 1);
        CHECK_FIRED(urgent, HOUR);
        CHECK_EQ(tally.ahead, 0);
        service_close(service);
    }
}

MANUAL_TEST(urgent, is_never_early_and_overtakes_nothing_before_it_is_due) {
    const struct probe *urgent = START(service, .when = 20, .flags = TICK_URGENT);
    CHECK_EQ(tick_next_deadline(service), 20);
    const struct probe *ordinary = START(service, .when = 10);
    CHECK_EQ(tick_advance(service, 19), 1);
    CHECK_EQ(tick_advance(service, 1), 1);
    CHECK_FIRED(ordinary, 10);
    CHECK_FIRED(urgent, 20);
}

ALARM_TEST(urgent, a_limited_poll_hands_out_every_urgent_timer_before_any_other) {
    const struct probe *others[] = {START(service, .when = 1),
                                    START(service, .when = 1, .flags = TICK_DIRECT),
                                    START(service, .flags = TICK_POSTED),
                                    START(service, .flags = TICK_WALL_CLOCK | TICK_ABSOLUTE)};
    atomic_int fired = 0;
    start_many(service, QUEUED, (tick_spec){count_firing, &fired, .when = 5, .flags = TICK_URGENT},
               0);
    alarm->now = 5;
    while (fired < QUEUED) {
        CHECK_BETWEEN(tick_poll(service, 1), 0, 1);
    }
    for (size_t i = 0; i < COUNT(others); i++) {
        CHECK_EQ(others[i]->started, 0);
    }
    CHECK_EQ(tick_poll(service, 0), COUNT(others));
}

TEST(urgent, among_themselves_they_go_by_deadline_then_by_arming) {
    const int workers[] = {TICK_NO_WORKERS, 1, RIG_THREADS};
    const tick_ns deadlines[] = {30, 10, 20, 10, 30, 20};
    const int sorted[] = {1, 3, 2, 5, 0, 4};
    for (size_t w = 0; w < COUNT(workers); w++) {
        tick_service *service = MANUAL_SERVICE(.workers = workers[w]);
        const struct probe *probes[COUNT(deadlines)];
        for (size_t i = 0; i < COUNT(deadlines); i++) {
            probes[i] = START(service, .when = deadlines[i], .lane = w != 0, .flags = TICK_URGENT);
        }
        CHECK_EQ(tick_jump(service, 30), COUNT(deadlines));
        for (size_t i = 1; i < COUNT(sorted); i++) {
            CHECK(probes[sorted[i - 1]]->firings[0].order < probes[sorted[i]]->firings[0].order);
        }
        service_close(service);
    }
}

MANUAL_TEST(urgent, any_number_of_them_go_before_the_rest) {
    struct tally tally = {0};
    start_many(service, BURST,
               (tick_spec){count_firing, &tally.fired, .when = 2, .flags = TICK_URGENT}, 1);
    START(service, .when = 1, .arg = SCRIPT(.on_fire = note_those_ahead, .context = &tally));
    CHECK_EQ(tick_jump(service, HOUR), BURST + 1);
    CHECK_EQ(tally.ahead, BURST);
}

MANUAL_TEST(urgent, stays_urgent_through_repeats_resets_and_a_new_period) {
    const struct probe *urgent = START(service, .flags = TICK_URGENT | TICK_DISARMED);
    CHECK_OK(tick_reset(service, urgent->timer, 1));
    CHECK_OK(tick_reset(service, urgent->timer, 10));
    CHECK_OK(tick_set_period(service, urgent->timer, 10));
    for (int i = 0; i < 3; i++) {
        const struct probe *ordinary = START(service, .when = 5);
        CHECK_EQ(tick_jump(service, 10), 2);
        CHECK(urgent->firings[i].order < ordinary->firings[0].order);
    }
    CHECK(tick_cancel(service, urgent->timer));
    CHECK_EQ(tick_advance(service, HOUR), 0);
    CHECK_FIRED(urgent, 10, 20, 30);
}

RIG_TEST(urgent, wakes_a_service_that_sleeps_toward_a_later_timer, ALL, ALL) {
    const struct probe *far = START(service, .when = HOUR, .flags = TICK_URGENT);
    const struct probe *near =
        START(service, .when = TICK_US(200), .lane = 1, .flags = TICK_URGENT);
    AWAIT(probe_ended(near));
    CHECK_OK(tick_reset(service, far->timer, TICK_US(200)));
    AWAIT(probe_ended(far));
    CHECK_ENDED(near, TICK_END_FIRED, 1);
    CHECK_ENDED(far, TICK_END_FIRED, 1);
}

/* ---- With no workers ---- */

static void unleash_a_burst(struct probe *probe) {
    struct probe *urgent = probe->script.context;
    struct tally *tally = urgent->script.context;
    if (probe->started == 1) {
        CHECK_OK(tick_reset_at(probe->service, probe->timer, -1, 0));
        for (int i = 0; i < BURST; i++) {
            CHECK_OK(tick_at(probe->service, 0, count_firing, &tally->fired, NULL));
        }
    } else {
        CHECK_OK(tick_reset(probe->service, urgent->timer, 0));
    }
}

/* The urgent timer is armed by the first callback of the burst. */
RIG_TEST(urgent, with_no_workers_it_waits_for_at_most_one_batch, ALL, ONLY(VENUE_NO_WORKERS)) {
    struct tally *tally = NEW(struct tally, 1);
    const struct probe *urgent = start_urgent(service, tally, HOUR, 0);
    START(service, .arg = SCRIPT(.on_fire = unleash_a_burst, .context = (void *)urgent));
    AWAIT(tally->fired == BURST && probe_ended(urgent));
    CHECK_BETWEEN(tally->ahead, 0, BATCH_MOST);
}

static void let_time_pass(void *alarm, const tick_event *event) {
    (void)event;
    ((struct host_alarm *)alarm)->now = HOUR;
}

ALARM_TEST(urgent, with_no_workers_one_that_comes_due_during_a_poll_waits_for_at_most_one_batch) {
    struct tally tally = {0};
    CHECK_OK(tick_at(service, -1, let_time_pass, alarm, NULL));
    start_ordinary(service, &tally, BURST, 0);
    const struct probe *urgent = start_urgent(service, &tally, HOUR, 0);
    alarm->now = BURST;
    CHECK_EQ(tick_poll(service, 0), BURST + 2);
    CHECK_ENDED(urgent, TICK_END_FIRED, 1);
    CHECK_BETWEEN(tally.ahead, 0, BATCH_MOST);
}

/* ---- In lanes ---- */

RIG_TEST(urgent, in_its_lane_it_waits_only_for_the_running_callback_and_earlier_urgent_ones,
         REAL_CLOCKS, OWN_WORKERS) {
    struct tally *tally = NEW(struct tally, 1);
    struct probe *running = START(service, .lane = 1, .arg = HELD);
    AWAIT(running->started);
    start_ordinary(service, tally, QUEUED, 1);
    await_backlog(service, QUEUED);
    const struct probe *first = start_urgent(service, tally, 0, 1);
    const struct probe *second = start_urgent(service, tally, 0, 1);
    await_backlog(service, QUEUED + 2);
    /* Once this has run, those two have been handed out in full. */
    const struct probe *elsewhere = START(service, .lane = 2, .flags = TICK_URGENT);
    AWAIT(probe_ended(elsewhere));
    CHECK(!first->started && !second->started);
    latch_open(&running->gate);
    AWAIT(tally->fired == QUEUED && probe_ended(second));
    CHECK(first->firings[0].order < second->firings[0].order);
    CHECK_EQ(tally->ahead, 0);
}

TEST(urgent, overtakes_those_of_its_lane_that_were_handed_out_with_the_running_one) {
    for (int workers = 1; workers <= 2; workers++) {
        struct tally tally = {0};
        struct host_alarm alarm = {0};
        tick_service *service = ALARM_SERVICE(&alarm, .workers = workers);
        struct probe *running = START(service, .lane = 1, .arg = HELD);
        start_ordinary(service, &tally, QUEUED, 1);
        alarm.now = QUEUED;
        CHECK_EQ(tick_poll(service, 0), QUEUED + 1);
        AWAIT(running->started);
        const struct probe *urgent = start_urgent(service, &tally, 0, 1);
        CHECK_EQ(tick_poll(service, 0), 1);
        latch_open(&running->gate);
        AWAIT(tally.fired == QUEUED && probe_ended(urgent));
        CHECK_EQ(tally.ahead, 0);
        service_close(service);
    }
}

/* ---- The urgent thread ---- */

struct urgent_thread {
    atomic_int starts, number;
};

static void note_urgent_thread(void *context, tick_role role, int index) {
    struct urgent_thread *thread = context;
    if (role == TICK_ROLE_URGENT) {
        CHECK_EQ(index, 0);
        thread->number = thread_number();
        thread->starts++;
    }
}

TEST(urgent, the_first_start_adds_one_thread_and_only_to_the_services_own_pool) {
    FOR_EACH_RIG() {
        struct urgent_thread thread = {0};
        struct rig rig;
        rig_open(&rig,
                 (tick_config){.driver = driver, .thread_hook = {note_urgent_thread, &thread}},
                 venue);
        fire_one(rig.service, 0);
        CHECK_EQ(thread.starts, 0);
        start_many(rig.service, 3, (tick_spec){never_fires, .flags = TICK_URGENT | TICK_DISARMED},
                   0);
        rig_close(&rig);
        CHECK_EQ(thread.starts, (OWN_WORKERS & ONLY(venue)) != 0);
    }
}

static int start_an_urgent_timer(void *service) {
    return tick_schedule(service, &(tick_spec){do_nothing, .flags = TICK_URGENT}, NULL);
}

TEST(urgent, first_starts_that_race_add_one_thread) {
    REPEAT_FOR(A_WHILE) {
        struct urgent_thread thread = {0};
        tick_service *service = SERVICE(.workers = 1, .thread_hook = {note_urgent_thread, &thread});
        CHECK_OK(run_on_threads(4, start_an_urgent_timer, service));
        service_close(service);
        CHECK_EQ(thread.starts, 1);
    }
}

static void wait_at_the_gate(void *gate, const tick_event *event) {
    (void)event;
    latch_wait(gate);
}

/* Returns the latch that frees them. */
static struct latch *block_workers(tick_service *service, int workers) {
    struct latch *gate = NEW(struct latch, 1);
    start_many(service, workers, (tick_spec){wait_at_the_gate, gate, .when = 0}, 0);
    AWAIT(service_stats(service).running == (uint64_t)workers);
    return gate;
}

static void check_runs_behind_blocked_workers(tick_driver driver, enum venue venue) {
    struct urgent_thread thread = {0};
    struct tally tally = {0};
    struct rig rig;
    rig_open(&rig, (tick_config){.driver = driver, .thread_hook = {note_urgent_thread, &thread}},
             venue);
    struct latch *gate = block_workers(rig.service, venue == VENUE_WORKERS ? RIG_THREADS : 1);
    start_ordinary(rig.service, &tally, QUEUED, 0);
    start_ordinary(rig.service, &tally, QUEUED, 1);
    await_backlog(rig.service, 2 * (uint64_t)QUEUED);
    for (uint64_t i = 0; i < 6; i++) {
        const struct probe *urgent =
            START(rig.service, .lane = i % 3, .flags = TICK_URGENT | (i < 3 ? 0 : TICK_POSTED));
        AWAIT(probe_ended(urgent));
        CHECK_EQ(urgent->firings[0].thread, thread.number);
    }
    CHECK_EQ(tally.fired, 0);
    latch_open(gate);
    AWAIT(tally.fired == 2 * QUEUED);
    rig_close(&rig);
}

TEST(urgent, starts_with_every_worker_blocked_on_a_thread_that_runs_nothing_else) {
    FOR_EACH_RIG() {
        if ((REAL_CLOCKS & ONLY(driver)) && (OWN_WORKERS & ONLY(venue))) {
            check_runs_behind_blocked_workers(driver, venue);
        }
    }
}

/* Leaves the workers idle, and the urgent thread held in the probe that it returns. */
static struct probe *hold_the_urgent_thread(tick_service *service, int workers, uint64_t lane) {
    struct latch *gate = block_workers(service, workers);
    struct probe *held = START(service, .lane = lane, .flags = TICK_URGENT, .arg = HELD);
    AWAIT(held->started);
    latch_open(gate);
    AWAIT(service_stats(service).running == 1);
    return held;
}

RIG_TEST(urgent, with_one_worker_it_runs_beside_other_callbacks_but_not_those_of_its_lane,
         REAL_CLOCKS, ONLY(VENUE_ONE_WORKER)) {
    struct probe *held = hold_the_urgent_thread(service, 1, 1);
    const struct probe *other = START(service, .lane = 2);
    AWAIT(probe_ended(other));
    const struct probe *same[] = {START(service, .lane = 1),
                                  START(service, .lane = 1, .flags = TICK_POSTED),
                                  START(service, .lane = 1, .flags = TICK_URGENT)};
    const struct probe *later = START(service, .lane = 2);
    os_sleep(A_WHILE / 4);
    CHECK(!same[0]->started && !same[1]->started && !same[2]->started);
    latch_open(&held->gate);
    AWAIT(probe_ended(same[0]) && probe_ended(same[1]) && probe_ended(same[2]) &&
          probe_ended(later));
    CHECK(same[0]->firings[0].order < later->firings[0].order);
    CHECK(same[0]->firings[0].thread != held->firings[0].thread);
    CHECK(same[1]->firings[0].thread != held->firings[0].thread);
}

RIG_TEST(urgent, one_worker_does_not_wait_for_the_lane_of_a_cancelled_timer, REAL_CLOCKS,
         ONLY(VENUE_ONE_WORKER)) {
    struct probe *held = hold_the_urgent_thread(service, 1, 1);
    const struct probe *same = START(service, .lane = 1, .flags = TICK_POSTED);
    os_sleep(A_WHILE / 4);
    CHECK(tick_cancel(service, same->timer));
    fire_one(service, 0);
    latch_open(&held->gate);
}

static void post_to_own_lane(void *done, const tick_event *event) {
    const tick_spec spec = {post_to_own_lane, done, .lane = 1, .flags = TICK_POSTED | TICK_URGENT};
    CHECK(*(atomic_bool *)done || tick_schedule(event->service, &spec, NULL) == 0);
}

SERVICE_TEST(urgent, a_lane_that_is_never_idle_starves_no_other_urgent_timer, .workers = 2) {
    struct latch *gate = block_workers(service, 2);
    atomic_bool done = false;
    post_to_own_lane(&done, &(tick_event){.service = service});
    const struct probe *urgent = START(service, .when = TICK_MS(1), .flags = TICK_URGENT);
    AWAIT(probe_ended(urgent));
    done = true;
    latch_open(gate);
    AWAIT(service_stats(service).live == 0);
}

RIG_TEST(urgent, a_worker_takes_it_before_its_backlog_while_the_urgent_thread_is_blocked,
         REAL_CLOCKS, ONLY(VENUE_ONE_WORKER)) {
    struct tally *tally = NEW(struct tally, 1);
    struct probe *held = hold_the_urgent_thread(service, 1, 0);
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    start_ordinary(service, tally, QUEUED, 0);
    await_backlog(service, QUEUED);
    const struct probe *urgent =
        START(service, .flags = TICK_URGENT | TICK_POSTED,
              .arg = SCRIPT(.on_fire = note_those_ahead, .context = tally));
    latch_open(&blocker->gate);
    AWAIT(probe_ended(urgent) && tally->fired == QUEUED);
    CHECK_EQ(urgent->firings[0].thread, blocker->firings[0].thread);
    CHECK_EQ(tally->ahead, 0);
    latch_open(&held->gate);
}

SERVICE_TEST(urgent, the_worker_that_has_its_lane_takes_it_next_if_no_other_thread_can,
             .workers = 2) {
    struct tally *tally = NEW(struct tally, 1);
    struct probe *held = hold_the_urgent_thread(service, 2, 0);
    struct probe *running = START(service, .lane = 1, .arg = HELD);
    AWAIT(running->started);
    for (int i = 0; i < QUEUED; i++) {
        CHECK_OK(tick_post(service, 1, count_firing, &tally->fired, NULL));
    }
    struct probe *blocker = START(service, .flags = TICK_POSTED, .arg = HELD);
    AWAIT(blocker->started);
    const struct probe *urgent =
        START(service, .lane = 1, .flags = TICK_URGENT | TICK_POSTED,
              .arg = SCRIPT(.on_fire = note_those_ahead, .context = tally));
    latch_open(&running->gate);
    AWAIT(probe_ended(urgent) && tally->fired == QUEUED);
    CHECK_EQ(tally->ahead, 0);
    latch_open(&blocker->gate);
    latch_open(&held->gate);
}

TEST(urgent, a_callback_that_ends_the_urgent_thread_gets_it_replaced) {
    struct urgent_thread thread = {0};
    tick_service *service = SERVICE(.workers = 1, .thread_hook = {note_urgent_thread, &thread});
    struct latch *gate = block_workers(service, 1);
    const struct probe *exiting = START(service, .lane = 1, .flags = TICK_URGENT,
                                        .arg = SCRIPT(.on_fire = probe_exit_thread));
    const struct probe *next = START(service, .lane = 1, .flags = TICK_URGENT);
    AWAIT(probe_ended(exiting) && probe_ended(next));
    CHECK_EQ(thread.starts, 2);
    CHECK_EQ(next->firings[0].thread, thread.number);
    latch_open(gate);
    service_close(service);
}

SERVICE_TEST(urgent, a_stop_waits_for_the_urgent_thread_and_drops_what_is_queued, .workers = 1) {
    struct probe *held = hold_the_urgent_thread(service, 1, 1);
    const struct probe *queued = START(service, .lane = 1, .flags = TICK_URGENT);
    await_backlog(service, 1);
    CHECK_EQ(tick_service_stop(service, 0), -ETIMEDOUT);
    latch_open(&held->gate);
    CHECK_OK(tick_service_stop(service, PATIENCE));
    CHECK_ENDED(held, TICK_END_FIRED, 1);
    CHECK_ENDED(queued, TICK_END_STOPPED, 0);
}

/* ---- On a host's executor ---- */

TEST(urgent, an_executor_is_given_it_first) {
    struct tally tally = {0};
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
    start_ordinary(service, &tally, QUEUED, 0);
    start_ordinary(service, &tally, QUEUED, 1);
    const struct probe *urgent[] = {start_urgent(service, &tally, HOUR, 0),
                                    start_urgent(service, &tally, HOUR, 1)};
    alarm.now = HOUR;
    CHECK_EQ(tick_poll(service, 0), 2 * QUEUED + 2);
    CHECK(host_pool_run_one(&pool) && host_pool_run_one(&pool));
    CHECK(probe_ended(urgent[0]) && probe_ended(urgent[1]));
    CHECK_EQ(tally.fired, 0);
    host_pool_run_all(&pool);
    CHECK_EQ(tally.fired, 2 * QUEUED);
    service_close(service);
}

TEST(urgent, on_an_executor_it_waits_for_no_more_than_the_submitted_job_of_its_lane) {
    struct tally tally = {0};
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
    for (int i = 0; i < QUEUED; i++) {
        start_ordinary(service, &tally, 1, 1);
        CHECK_EQ(tick_poll(service, 0), 1);
    }
    const struct probe *urgent = start_urgent(service, &tally, 0, 1);
    CHECK_EQ(tick_poll(service, 0), 1);
    host_pool_run_all(&pool);
    CHECK_ENDED(urgent, TICK_END_FIRED, 1);
    CHECK_BETWEEN(tally.ahead, 0, 1);
    CHECK_EQ(tally.fired, QUEUED);
    service_close(service);
}

TEST(urgent, on_an_executor_a_busy_lane_gives_up_its_thread_for_it) {
    struct tally tally = {0};
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
    start_many(service, QUEUED, (tick_spec){count_firing, &tally.fired, .lane = 1}, 0);
    CHECK_EQ(tick_poll(service, 0), QUEUED);
    const struct probe *urgent = start_urgent(service, &tally, 0, 0);
    CHECK_EQ(tick_poll(service, 0), 1);
    host_pool_run_all(&pool);
    CHECK_ENDED(urgent, TICK_END_FIRED, 1);
    CHECK_EQ(tally.ahead, 1);
    CHECK_EQ(tally.fired, QUEUED);
    service_close(service);
}

/* A pool that, once it is full, runs a job inside `submit`. */
struct bounded_pool {
    struct host_pool queue;
    bool is_full;
    int depth, deepest;
};

static void queue_or_run(void *context, void (*run)(void *job), void *job) {
    struct bounded_pool *pool = context;
    pool->depth++;
    pool->deepest = pool->depth > pool->deepest ? pool->depth : pool->deepest;
    const tick_executor way =
        pool->is_full ? host_inline_executor() : host_pool_hooks(&pool->queue);
    way.submit(way.context, run, job);
    pool->depth--;
}

TEST(urgent, a_lane_that_yields_to_it_does_not_recurse_through_submit) {
    struct tally tally = {0};
    struct host_alarm alarm = {0};
    struct bounded_pool pool = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = {queue_or_run, &pool});
    start_many(service, QUEUED, (tick_spec){count_firing, &tally.fired, .lane = 1}, 0);
    CHECK_EQ(tick_poll(service, 0), QUEUED);
    const struct probe *urgent = start_urgent(service, &tally, 0, 0);
    CHECK_EQ(tick_poll(service, 0), 1);
    pool.is_full = true;
    host_pool_run_all(&pool.queue);
    CHECK_ENDED(urgent, TICK_END_FIRED, 1);
    CHECK_EQ(tally.fired, QUEUED);
    CHECK_EQ(pool.deepest, 1);
    service_close(service);
}
