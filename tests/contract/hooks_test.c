/* config.thread_hook and config.watchdog. */
#define EVERY_KIND
#include "tests/support/support.h"

enum { ROLES = TICK_ROLE_WATCHDOG + 1, WORKERS = 3, REPORTS = 4 };

#define TOO_LONG TICK_MS(5)

struct roster {
    atomic_int thread[ROLES][WORKERS];
    atomic_int count;
    struct latch gate;
};

static void sign_in(void *context, tick_role role, int index) {
    struct roster *roster = context;
    CHECK_BETWEEN(role, 0, ROLES - 1);
    CHECK_BETWEEN(index, 0, role == TICK_ROLE_WORKER ? WORKERS - 1 : 0);
    CHECK_EQ(atomic_exchange(&roster->thread[role][index], thread_number()), 0);
    roster->count++;
    latch_wait(&roster->gate);
}

struct report {
    tick_timer timer;
    tick_callback callback;
    tick_ns elapsed;
    int thread;
};

struct logbook {
    struct report reports[REPORTS];
    atomic_int count;
    void (*on_report)(struct logbook *logbook);
    tick_service *service;
    struct latch gate;
};

static void write_report(void *context, tick_timer timer, tick_callback callback, tick_ns elapsed) {
    struct logbook *logbook = context;
    CHECK(logbook->count < REPORTS);
    logbook->reports[logbook->count] = (struct report){timer, callback, elapsed, thread_number()};
    logbook->count++;
    if (logbook->on_report) {
        logbook->on_report(logbook);
    }
}

static tick_watchdog watchdog(struct logbook *logbook, tick_ns after) {
    return (tick_watchdog){.after = after, .report = write_report, .context = logbook};
}

static void wait_at_the_latch(void *latch, const tick_event *event) {
    (void)event;
    latch_wait(latch);
}

TEST(thread_hook, runs_on_each_thread_before_its_work_and_creation_does_not_wait) {
    struct roster roster = {0};
    struct logbook logbook = {0};
    tick_service *service = SERVICE(.workers = WORKERS, .thread_hook = {sign_in, &roster},
                                    .watchdog = watchdog(&logbook, TOO_LONG));
    struct probe *pooled = START(service, .arg = HELD);
    const struct probe *direct = START(service, .flags = TICK_DIRECT);
    AWAIT(roster.count == WORKERS + 2);
    os_sleep(A_WHILE);
    CHECK(!pooled->started && !direct->started);
    latch_open(&roster.gate);
    AWAIT(pooled->started && probe_ended(direct) && logbook.count);
    latch_open(&pooled->gate);
    service_close(service);
    CHECK_EQ(direct->firings[0].thread, roster.thread[TICK_ROLE_TICK][0]);
    CHECK_EQ(logbook.reports[0].thread, roster.thread[TICK_ROLE_WATCHDOG][0]);
    int matches = 0;
    for (int i = 0; i < WORKERS; i++) {
        matches += pooled->firings[0].thread == roster.thread[TICK_ROLE_WORKER][i];
    }
    CHECK_EQ(matches, 1);
}

TEST(thread_hook, shows_that_a_service_starts_only_the_threads_that_it_needs) {
    const struct {
        tick_config config;
        int threads;
    } cases[] = {
        {{.driver = TICK_DRIVER_MANUAL}, 0},
        {{.driver = TICK_DRIVER_ALARM, .alarm = host_alarm_hooks(NEW(struct host_alarm, 1))}, 0},
        {{.driver = TICK_DRIVER_MANUAL, .workers = 2}, 2},
        {{.workers = TICK_NO_WORKERS}, 1},
        {{.workers = 2, .executor = host_inline_executor()}, 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("case %d", (int)i);
        struct roster roster = {.gate.open = true};
        tick_config config = cases[i].config;
        config.thread_hook = (tick_thread_hook){sign_in, &roster};
        service_close(service_open(config));
        CHECK_EQ(roster.count, cases[i].threads);
    }
}

TEST(watchdog, reports_a_stuck_callback_once_wherever_it_runs) {
    for (int i = 0; i < 2 * VENUES; i++) {
        struct logbook logbook = {0};
        struct latch latch = {0};
        struct rig rig;
        tick_timer timer;
        const tick_config config = {.driver = i % 2 ? TICK_DRIVER_MANUAL : TICK_DRIVER_DEFAULT,
                                    .watchdog = watchdog(&logbook, TOO_LONG)};
        rig_open(&rig, config, i / 2);
        const tick_ns began = os_now();
        CHECK_OK(tick_after(rig.service, 0, wait_at_the_latch, &latch, &timer));
        AWAIT(logbook.count);
        CHECK_BETWEEN(logbook.reports[0].elapsed, TOO_LONG, os_now() - began);
        CHECK_EQ(logbook.reports[0].timer.id, timer.id);
        CHECK(logbook.reports[0].callback == wait_at_the_latch);
        os_sleep(3 * TOO_LONG);
        latch_open(&latch);
        rig_close(&rig);
        CHECK_EQ(logbook.count, 1);
    }
}

struct sitter {
    struct logbook logbook;
    int runs;
};

static void sit_until_reported(void *arg, const tick_event *event) {
    struct sitter *sitter = arg;
    (void)event;
    sitter->runs++;
    AWAIT(sitter->logbook.count == sitter->runs);
}

TEST(watchdog, reports_each_run_of_a_timer_afresh) {
    struct sitter sitter = {0};
    tick_service *service = MANUAL_SERVICE(.watchdog = watchdog(&sitter.logbook, TOO_LONG));
    CHECK_OK(tick_every(service, 1, sit_until_reported, &sitter, NULL));
    CHECK_EQ(tick_advance(service, REPORTS), REPORTS);
    service_close(service);
    CHECK_EQ(sitter.logbook.count, REPORTS);
}

TEST(watchdog, reports_each_of_several_callbacks_that_are_stuck_together) {
    struct logbook logbook = {0};
    struct latch latch = {0};
    tick_service *service = SERVICE(.workers = WORKERS, .watchdog = watchdog(&logbook, TOO_LONG));
    const tick_timer *timers =
        start_many(service, WORKERS, (tick_spec){.callback = wait_at_the_latch, .arg = &latch}, 0);
    AWAIT(logbook.count == WORKERS);
    latch_open(&latch);
    service_close(service);
    uint64_t difference = 0;
    for (int i = 0; i < WORKERS; i++) {
        difference += timers[i].id - logbook.reports[i].timer.id;
    }
    CHECK_EQ(difference, 0);
}

TEST(watchdog, goes_by_real_time_and_does_not_hold_up_destroy) {
    const tick_ns limits[] = {HOUR, TICK_NEVER};
    for (size_t i = 0; i < COUNT(limits); i++) {
        struct logbook logbook = {0};
        tick_service *service = MANUAL_SERVICE(.watchdog = watchdog(&logbook, limits[i]));
        struct probe *probe = START(service, .when = 0);
        probe_enter(probe, 0);
        os_sleep(A_WHILE);
        CHECK_EQ(probe_leave(probe), 1);
        START(service, .period = HOUR);
        CHECK_EQ(tick_advance(service, 5 * HOUR), 6);
        service_close(service);
        CHECK_EQ(logbook.count, 0);
    }
}

static void shut_down_from_the_report(struct logbook *logbook) {
    CHECK_EQ(tick_service_destroy(logbook->service), -EDEADLK);
    CHECK_EQ(tick_service_stop(logbook->service, TICK_NEVER), -EDEADLK);
    latch_open(&logbook->gate);
}

TEST(watchdog, a_report_counts_as_a_callback_for_stop_and_destroy) {
    struct logbook logbook = {.on_report = shut_down_from_the_report};
    logbook.service = SERVICE(.workers = 1, .watchdog = watchdog(&logbook, TOO_LONG));
    const struct probe *far = START(logbook.service, .when = HOUR);
    CHECK_OK(tick_after(logbook.service, 0, wait_at_the_latch, &logbook.gate, NULL));
    latch_wait(&logbook.gate);
    CHECK_ENDED(far, TICK_END_STOPPED, 0);
    service_close(logbook.service);
}
