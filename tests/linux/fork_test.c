/* fork() while a service is at work. */
#include <unistd.h>

#include "tests/linux/proc.h"
#include "tests/support/support.h"

static void check_is_dead(void *arg) {
    const struct probe *probe = arg;
    tick_service *service = probe->service;
    const int results[] = {
        tick_after(service, 0, never_fires, NULL, NULL),
        tick_at(service, 0, never_fires, NULL, NULL),
        tick_every(service, 1, never_fires, NULL, NULL),
        tick_schedule(service, &(tick_spec){.callback = never_fires}, NULL),
        tick_reset(service, probe->timer, 0),
        tick_reset_at(service, probe->timer, 0, 0),
        tick_set_period(service, probe->timer, 1),
        tick_cancel_wait(service, probe->timer, TICK_NEVER, NULL),
        tick_fd(service),
        tick_poll(service, 0),
        tick_advance(service, 2 * HOUR),
        tick_jump(service, 2 * HOUR),
        tick_get_stats(service, &(tick_stats){0}),
        tick_service_stop(service, TICK_NEVER),
    };
    for (size_t i = 0; i < COUNT(results); i++) {
        CHECK_EQ(results[i], -EOWNERDEAD);
    }
    CHECK(!tick_is_pending(service, probe->timer, NULL));
    CHECK(!tick_disarm(service, probe->timer));
    CHECK(!tick_cancel(service, probe->timer));
    /* These cannot report it, but must not wait for a lock that was held at the fork. */
    tick_next_deadline(service);
    tick_pending_count(service);
    CHECK_OK(tick_service_destroy(service));
    CHECK(!probe->started && !probe->released);
}

static void start_afresh(void *arg) {
    check_is_dead(arg);
    /* A sanitizer's own locks do not survive a fork among busy threads. */
    if (!SANITIZED) {
        tick_service *service = SERVICE(.workers = 1);
        fire_one(service, TICK_US(100));
        service_close(service);
    }
}

struct churn {
    tick_service *service;
    atomic_bool over;
    atomic_int fired;
};

/* Keeps every kind of lock in use, the ones that all services share included. */
static int keep_busy(void *arg) {
    struct churn *churn = arg;
    int armed = 0;
    for (; !churn->over; armed++) {
        tick_service *passing = MANUAL_SERVICE();
        CHECK_OK(tick_after(passing, 1, never_fires, NULL, NULL));
        service_close(passing);
        CHECK_OK(tick_after(churn->service, 0, count_firing, &churn->fired, NULL));
        tick_next_deadline(churn->service);
        service_stats(churn->service);
    }
    return armed;
}

RIG_TEST(fork, the_child_is_refused_and_can_start_afresh_and_the_parent_goes_on, ALL,
         ONLY(VENUE_WORKERS)) {
    struct probe *probe = START(service, .when = HOUR);
    struct churn churn = {.service = service};
    struct task busy;
    task_start(&busy, keep_busy, &churn);
    AWAIT(churn.fired);
    REPEAT_FOR(TICK_MS(100)) {
        child_join(child_start(start_afresh, probe));
    }
    churn.over = true;
    const int armed = task_join(&busy);
    AWAIT(churn.fired == armed);
    CHECK_OK(tick_reset(service, probe->timer, 0));
    AWAIT(probe->released);
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
}

/* The child shares the descriptor, so any call of its that set it would move the parent's. */
TEST(fork, the_child_leaves_the_descriptor_of_the_parent_alone) {
    tick_service *service = SERVICE(.driver = TICK_DRIVER_POLL);
    struct probe *probe = START(service, .when = HOUR);
    child_join(child_start(check_is_dead, probe));
    CHECK(!os_await_readable(tick_fd(service), 0));
    CHECK_OK(tick_reset(service, probe->timer, 0));
    child_join(child_start(check_is_dead, probe));
    CHECK(os_await_readable(tick_fd(service), (int)(PATIENCE / TICK_MS(1))));
    service_close(service);
}

static void fork_here(void *child, const tick_event *event) {
    *(pid_t *)child = fork();
    CHECK_EQ(tick_is_current(event), *(pid_t *)child != 0);
}

static void never_released_in_the_child(void *child, tick_end why) {
    CHECK_EQ(why, TICK_END_FIRED);
    CHECK(*(pid_t *)child != 0);
}

MANUAL_TEST(fork, inside_a_callback_nothing_more_fires_or_is_released_in_the_child) {
    pid_t child = -1;
    const tick_spec spec = {
        .callback = fork_here, .arg = &child, .release = never_released_in_the_child};
    CHECK_OK(tick_schedule(service, &spec, NULL));
    struct probe *next = START(service, .when = 0);
    const int ran = tick_advance(service, 0);
    if (child == 0) {
        check_is_dead(next);
        _exit(0);
    }
    CHECK_EQ(ran, 2);
    child_join(child);
}

static void fork_and_return(struct probe *probe) {
    const pid_t child = child_fork();
    if (child == 0) {
        os_sleep(A_WHILE); /* So that the parent has gone back to sleep. */
    }
    *(pid_t *)probe->script.context = child;
}

/* The child has only that thread, which has nothing left to do. How it ends is not promised. */
RIG_TEST(fork, a_child_that_returns_into_the_tick_thread_leaves_the_parent_alone, TICK_THREADS,
         ONLY(VENUE_NO_WORKERS)) {
    pid_t child = -1;
    const struct probe *forker =
        START(service, .arg = SCRIPT(.on_fire = fork_and_return, .context = &child));
    AWAIT(forker->released);
    CHECK(child > 0);
    fire_one(service, 5 * A_WHILE);
    child_kill(child);
}

/* The parent's tick thread stays in here, so only the child could set the timerfd. */
static void fork_and_watch_the_timerfd(struct probe *probe) {
    const int timerfd = *(const int *)probe->script.context;
    uint64_t expiries = 0;
    CHECK(read(timerfd, &expiries, sizeof expiries) > 0 || errno == EAGAIN);
    const pid_t child = child_fork();
    if (child == 0) {
        return;
    }
    CHECK(child > 0);
    const bool was_set = os_await_readable(timerfd, (int)(5 * A_WHILE / TICK_MS(1)));
    child_kill(child);
    CHECK(!was_set);
}

TEST(fork, a_child_that_returns_into_a_burst_leaves_the_timerfd_of_the_parent_alone) {
    enum { BURST = 100 }; /* Enough for the tick thread to pause, and less than a pass can take. */
    int timerfd = proc_next_descriptor();
    tick_service *service = SERVICE(.driver = TICK_DRIVER_TIMERFD, .workers = TICK_NO_WORKERS);
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    start_many(service, BURST, (tick_spec){.callback = do_nothing}, 0);
    const struct probe *forker =
        START(service, .arg = SCRIPT(.on_fire = fork_and_watch_the_timerfd, .context = &timerfd));
    latch_open(&blocker->gate);
    AWAIT(forker->released);
    service_close(service);
}

TEST(fork, inside_a_release_inside_destroy_the_child_does_not_wait_for_threads_that_it_lacks) {
    pid_t child = -1;
    tick_service *service = SERVICE(.workers = 2);
    START(service, .when = HOUR, .arg = SCRIPT(.on_release = fork_and_return, .context = &child));
    service_close(service);
    if (child == 0) {
        _exit(0);
    }
    child_join(child);
}

static void fork_into_context(struct probe *probe) {
    *(pid_t *)probe->script.context = child_fork();
}

TEST(fork, a_child_that_returns_from_a_hosts_job_submits_no_other) {
    struct host_pool pool = {0};
    pid_t child = -1;
    tick_service *service = SERVICE(.driver = TICK_DRIVER_POLL, .executor = host_pool_hooks(&pool));
    START(service, .lane = 1, .arg = SCRIPT(.on_fire = fork_into_context, .context = &child));
    START(service, .lane = 1);
    CHECK_EQ(tick_poll(service, 0), 2);
    CHECK(host_pool_run_one(&pool));
    if (child == 0) {
        _exit(pool.submitted != 1);
    }
    child_join(child);
    host_pool_run_all(&pool);
    CHECK_EQ(pool.submitted, 2);
    service_close(service);
}
