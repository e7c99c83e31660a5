/* tick_for_each. */
#include "tests/support/support.h"

struct census {
    tick_service *service;
    int thread;
    int visits;
    int stop_after; /* Unless 0. */
    void (*action)(struct census *census, const tick_info *info);
};

/* A timer's `arg`, unless it is null, counts its visits. */
static bool count_visit(void *context, const tick_info *info) {
    struct census *census = context;
    CHECK_EQ(thread_number(), census->thread);
    if (info->spec.callback == never_fires && info->spec.arg) {
        ++*(int *)info->spec.arg;
    }
    if (census->action) {
        census->action(census, info);
    }
    return ++census->visits != census->stop_after;
}

/* The arguments are fields of struct census. Returns the number of visits. */
#define CENSUS(...) take_census((struct census){.service = __VA_ARGS__, .thread = thread_number()})

static int take_census(struct census census) {
    CHECK_OK(tick_for_each(census.service, count_visit, &census));
    return census.visits;
}

/* Starts far timers of many sorts, and returns their counters. */
static int *start_counted(tick_service *service, int count) {
    const uint64_t flags[] = {0,           TICK_URGENT,   TICK_WALL_CLOCK,
                              TICK_DIRECT, TICK_DISARMED, TICK_GROUP};
    int *visits = NEW(int, count);
    for (int i = 0; i < count; i++) {
        const tick_spec spec = {never_fires, &visits[i], .when = i % 7 ? HOUR : TICK_NEVER,
                                .period = i % 5 == 0, .flags = flags[i % COUNT(flags)]};
        CHECK_OK(tick_schedule(service, &spec, NULL));
    }
    return visits;
}

static void check_each_is(const int *visits, int count, int expected) {
    for (int i = 0; i < count; i++) {
        CHECK_EQ(visits[i], expected);
    }
}

static void compare_with_inspect(struct census *census, const tick_info *info) {
    tick_info again;
    CHECK_OK(tick_inspect(census->service, info->timer, &again));
    CHECK(again.spec.arg == info->spec.arg && again.spec.flags == info->spec.flags);
    CHECK(again.deadline == info->deadline && again.pending == info->pending);
}

RIG_TEST(for_each, visits_every_live_timer_once, ALL, ONLY(VENUE_ONE_WORKER)) {
    CHECK_EQ(CENSUS(service), 0);
    const int *visits = start_counted(service, CROWD);
    CHECK_EQ(CENSUS(service, .action = compare_with_inspect), CROWD);
    check_each_is(visits, CROWD, 1);
}

SERVICE_TEST(for_each, visits_those_that_run_or_are_queued_but_none_that_has_ended, .workers = 1) {
    fire_one(service, 0);
    const struct probe *group = probe_group(service, NULL);
    struct probe *running = START(service, .parent = group->timer, .arg = HELD);
    AWAIT(running->started);
    CHECK_OK(tick_post(service, 0, never_fires, NULL, NULL));
    CHECK(probe_cancel(START(service, .when = HOUR)));
    CHECK_EQ(CENSUS(service), 3);
    CHECK(!tick_cancel(service, group->timer));
    CHECK_EQ(CENSUS(service), 1);
    CHECK_EQ(tick_service_stop(service, 0), -ETIMEDOUT);
    CHECK_EQ(CENSUS(service), 0);
    latch_open(&running->gate);
}

MANUAL_TEST(for_each, stops_when_told_to) {
    start_counted(service, 10);
    CHECK_EQ(CENSUS(service, .stop_after = 1), 1);
    CHECK_EQ(CENSUS(service, .stop_after = 7), 7);
}

static int census_on_a_new_thread(void *service) {
    return CENSUS(service);
}

TEST(for_each, allocates_nothing) {
    struct ledger ledger = {0};
    tick_service *service = MANUAL_SERVICE(.allocator = ledger_hooks(&ledger));
    start_counted(service, CROWD);
    const int64_t calls = ledger.calls;
    CHECK_EQ(run_on_threads(1, census_on_a_new_thread, service), CROWD);
    CHECK_EQ(ledger.calls, calls);
    service_close(service);
}

static void replace_it(struct census *census, const tick_info *info) {
    if (info->spec.arg) {
        CHECK_OK(tick_reset(census->service, info->timer, HOUR));
        CHECK(tick_cancel(census->service, info->timer));
        CHECK_OK(tick_after(census->service, HOUR, never_fires, NULL, NULL));
    }
}

MANUAL_TEST(for_each, a_visit_may_change_end_and_start_timers) {
    const int *visits = start_counted(service, CROWD);
    CHECK_BETWEEN(CENSUS(service, .action = replace_it), CROWD, 2 * CROWD);
    check_each_is(visits, CROWD, 1);
    CHECK_EQ(service_stats(service).live, CROWD);
}

static void start_another(struct census *census, const tick_info *info) {
    (void)info;
    CHECK_OK(tick_after(census->service, HOUR, never_fires, NULL, NULL));
}

MANUAL_TEST(for_each, ends_although_every_visit_starts_a_timer) {
    enum { ENDLESS = 50 * CROWD };
    start_counted(service, CROWD);
    CHECK(CENSUS(service, .action = start_another, .stop_after = ENDLESS) < ENDLESS);
}

static void let_other_threads_at_it(struct census *census, const tick_info *info) {
    CHECK_EQ(CENSUS(census->service), 1);
    CHECK_EQ(run_on_threads(1, census_on_a_new_thread, census->service), 1);
    fire_one(census->service, 0);
    CHECK(run_on_threads(1, probe_cancel,
                         &(struct probe){.service = census->service, .timer = info->timer}));
}

RIG_TEST(for_each, a_visit_runs_with_no_lock_held, ALL, ONLY(VENUE_ONE_WORKER)) {
    start_counted(service, 1);
    CHECK_EQ(CENSUS(service, .action = let_other_threads_at_it), 1);
}

static void fail_to_wait(struct census *census, const tick_info *info) {
    CHECK_EQ(tick_service_drain(census->service, 0, 0), -EDEADLK);
    CHECK_EQ(tick_service_destroy(census->service), -EDEADLK);
    CHECK_OK(tick_cancel_wait(census->service, info->timer, 0, NULL));
    CHECK_EQ(tick_service_stop(census->service, 0), -EDEADLK);
}

SERVICE_TEST(for_each, a_visit_counts_as_a_callback, .workers = 1) {
    start_counted(service, 3);
    CHECK_EQ(CENSUS(service, .action = fail_to_wait, .stop_after = 1), 1);
    CHECK_EQ(tick_after(service, 0, never_fires, NULL, NULL), -ECANCELED);
    CHECK_OK(tick_service_stop(service, 0));
}

static void list_from_within(struct probe *probe) {
    CHECK_EQ(CENSUS(probe->service), probe->released ? 2 : 3);
}

MANUAL_TEST(for_each, may_be_called_from_a_callback_or_a_release) {
    start_counted(service, 2);
    START(service, .arg = SCRIPT(.on_fire = list_from_within, .on_release = list_from_within));
    CHECK_EQ(tick_advance(service, 0), 1);
}

static void exit_the_thread(struct census *census, const tick_info *info) {
    (void)census;
    (void)info;
    os_thread_exit();
}

static int exit_during_a_census(void *service) {
    return CENSUS(service, .action = exit_the_thread);
}

MANUAL_TEST(for_each, a_visit_that_ends_its_thread_does_not_hold_up_the_destroy) {
    const int *visits = start_counted(service, 1);
    run_on_threads(1, exit_during_a_census, service);
    CHECK_EQ(visits[0], 1);
}

struct churn {
    tick_service *service;
    const tick_timer *lasting;
    atomic_bool over;
};

enum { LASTING = 200 };

static int keep_churning(void *arg) {
    const struct churn *churn = arg;
    for (int64_t i = 0; !churn->over; i++) {
        tick_timer passing;
        CHECK_OK(tick_after(churn->service, TICK_US(i % 50), do_nothing, NULL, &passing));
        CHECK_OK(tick_reset(churn->service, churn->lasting[i % LASTING], TICK_US(i % 100)));
        tick_cancel(churn->service, passing);
    }
    return 0;
}

struct roll {
    uint64_t ids[4 * LASTING];
    int count, lasting;
};

static bool call_the_roll(void *context, const tick_info *info) {
    struct roll *roll = context;
    for (int i = 0; i < roll->count; i++) {
        CHECK(roll->ids[i] != info->timer.id);
    }
    if (roll->count < (int)COUNT(roll->ids)) {
        roll->ids[roll->count++] = info->timer.id;
    }
    roll->lasting += (info->spec.flags & TICK_REUSABLE) != 0;
    return true;
}

SERVICE_TEST(for_each, misses_and_repeats_none_while_timers_fire_move_come_and_go, .workers = 2) {
    struct churn churn = {
        .service = service,
        .lasting =
            start_many(service, LASTING, (tick_spec){do_nothing, .flags = TICK_REUSABLE}, 0)};
    struct task task;
    task_start(&task, keep_churning, &churn);
    REPEAT_FOR(TICK_MS(100)) {
        struct roll roll = {0};
        CHECK_OK(tick_for_each(service, call_the_roll, &roll));
        CHECK_EQ(roll.lasting, LASTING);
    }
    churn.over = true;
    task_join(&task);
}
