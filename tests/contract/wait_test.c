/* tick_wait, tick_group_wait and tick_disarm_wait. */
#include "tests/support/support.h"

static int wait_for_timer(void *arg) {
    const struct probe *probe = arg;
    return tick_wait(probe->service, probe->timer, PATIENCE);
}

static int wait_for_descendants(void *arg) {
    const struct probe *probe = arg;
    return tick_group_wait(probe->service, probe->timer, PATIENCE);
}

static int disarm_and_wait(void *arg) {
    const struct probe *probe = arg;
    return tick_disarm_wait(probe->service, probe->timer, PATIENCE, NULL);
}

static void start_waiting(struct task *task, int (*wait)(void *arg), const struct probe *probe) {
    task_start(task, wait, (void *)probe);
    os_sleep(A_WHILE / 4);
    CHECK(!task->done);
}

/* ---- tick_wait ---- */

RIG_TEST(wait, joins_a_post_and_its_release, ALL, ALL) {
    struct probe *post = START(service, .flags = TICK_POSTED, .arg = HELD);
    struct task waiters[2];
    CHECK_EQ(tick_wait(service, post->timer, 0), -ETIMEDOUT);
    start_waiting(&waiters[0], wait_for_timer, post);
    task_start(&waiters[1], wait_for_timer, post);
    latch_open(&post->gate);
    CHECK_OK(task_join(&waiters[0]));
    CHECK_ENDED(post, TICK_END_FIRED, 1);
    CHECK_OK(task_join(&waiters[1]));
    CHECK_OK(tick_wait(service, post->timer, 0));
}

SERVICE_TEST(wait, cancels_nothing_and_outlasts_the_runs_of_a_repeat, .workers = 2) {
    const struct probe *probe = START(service, .period = TICK_US(100));
    struct task waiter;
    const tick_ns began = os_now();
    CHECK_EQ(tick_wait(service, probe->timer, A_WHILE), -ETIMEDOUT);
    CHECK(os_now() - began >= A_WHILE);
    start_waiting(&waiter, wait_for_timer, probe);
    CHECK_OK(tick_service_drain(service, TICK_NEVER, PATIENCE));
    const int runs = probe->finished;
    AWAIT(probe->finished > runs + 2);
    CHECK(!waiter.done);
    tick_cancel(service, probe->timer);
    CHECK_OK(task_join(&waiter));
    CHECK(probe->released);
}

MANUAL_TEST(wait, ends_with_a_cancel_of_a_plain_timer_and_with_a_stop) {
    struct probe plain = {.service = service};
    const struct probe *group = probe_group(service, NULL);
    struct task waiters[3];
    START(service, .when = HOUR, .parent = group->timer);
    CHECK_OK(tick_after(service, HOUR, never_fires, NULL, &plain.timer));
    start_waiting(&waiters[0], wait_for_timer, &plain);
    start_waiting(&waiters[1], wait_for_timer, group);
    start_waiting(&waiters[2], wait_for_descendants, group);
    CHECK(tick_cancel(service, plain.timer));
    CHECK_OK(task_join(&waiters[0]));
    CHECK_OK(tick_service_stop(service, PATIENCE));
    CHECK_OK(task_join(&waiters[1]) | task_join(&waiters[2]));
}

static void wait_for_own_kin(struct probe *probe) {
    const struct probe *group = probe->script.context;
    CHECK_EQ(wait_for_timer(probe), -EDEADLK);
    CHECK_EQ(wait_for_timer((void *)group), -EDEADLK);
    CHECK_EQ(wait_for_descendants((void *)group), -EDEADLK);
}

MANUAL_TEST(wait, for_oneself_or_an_ancestor_is_refused) {
    struct probe *group = probe_group(service, NULL);
    const struct probe *child =
        START(service, .parent = group->timer,
              .arg = SCRIPT(.on_fire = wait_for_own_kin, .on_release = wait_for_own_kin,
                            .context = group));
    CHECK_EQ(tick_advance(service, 0), 1);
    CHECK_ENDED(child, TICK_END_FIRED, 1);
}

MANUAL_TEST(wait, checks_its_arguments) {
    const struct probe *timer = START(service, .when = HOUR);
    CHECK_EQ(tick_wait(NULL, timer->timer, 0), -EINVAL);
    CHECK_EQ(tick_group_wait(NULL, timer->timer, 0), -EINVAL);
    CHECK_EQ(tick_disarm_wait(NULL, timer->timer, 0, NULL), -EINVAL);
    CHECK_EQ(tick_group_wait(service, timer->timer, 0), -EINVAL);
    CHECK_OK(tick_wait(service, (tick_timer){0}, 0));
    CHECK_OK(tick_group_wait(service, (tick_timer){0}, 0));
    CHECK_OK(tick_disarm_wait(service, (tick_timer){0}, 0, NULL));
}

/* The host's pool runs the inner group's firing and never the sweep, so only a waiter can. */
static void check_runs_the_releases(int awaited, bool waits_first) {
    struct host_pool pool = {0};
    struct host_alarm alarm = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
    const struct probe *outer = probe_group(service, NULL);
    const struct probe *inner = probe_group(service, outer);
    const struct probe *child = START(service, .when = HOUR, .parent = inner->timer);
    const struct probe *targets[] = {outer, inner, child};
    int (*const wait)(void *arg) = awaited == 0 ? wait_for_descendants : wait_for_timer;
    struct task waiter;
    if (waits_first) {
        start_waiting(&waiter, wait, targets[awaited]);
    }
    CHECK_OK(tick_reset(service, inner->timer, 0));
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK(host_pool_run_one(&pool));
    CHECK_OK(waits_first ? task_join(&waiter) : wait((void *)targets[awaited]));
    CHECK_ENDED(child, TICK_END_CANCELLED, 0);
    CHECK(inner->released || awaited == 2);
    CHECK(!outer->released);
    service_close(service);
}

TEST(wait, runs_the_releases_that_were_left_for_a_sweep) {
    for (int awaited = 0; awaited < 3; awaited++) {
        check_runs_the_releases(awaited, false);
        check_runs_the_releases(awaited, true);
    }
}

TEST(wait, survives_a_release_that_ends_its_thread) {
    struct host_pool pool = {0};
    struct host_alarm alarm = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
    const struct probe *group = probe_group(service, NULL);
    struct probe *child = START(service, .when = HOUR, .parent = group->timer,
                                .arg = SCRIPT(.on_release = probe_exit_thread));
    CHECK_OK(tick_reset(service, group->timer, 0));
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK(host_pool_run_one(&pool));
    run_on_threads(1, wait_for_timer, child);
    CHECK(child->released && group->released);
    service_close(service);
}

/* ---- tick_group_wait ---- */

RIG_TEST(group_wait, joins_a_fan_out_and_leaves_the_group_alive, ALL, ALL) {
    const struct probe *group = probe_group(service, NULL);
    CHECK_OK(tick_group_wait(service, group->timer, 0));
    for (int round = 1; round <= 2; round++) {
        atomic_int ends = 0;
        const tick_spec post = {do_nothing, &ends, count_end, .flags = TICK_POSTED,
                                .parent = group->timer};
        start_many(service, 100, post, 0);
        CHECK_OK(wait_for_descendants((void *)group));
        CHECK_EQ(ends, 100);
    }
    CHECK(!group->released);
}

MANUAL_TEST(group_wait, counts_a_live_inner_group_and_sees_a_brief_instant) {
    const struct probe *group = probe_group(service, NULL);
    const struct probe *inner = probe_group(service, group);
    struct task waiter;
    CHECK_EQ(tick_group_wait(service, group->timer, 0), -ETIMEDOUT);
    start_waiting(&waiter, wait_for_descendants, group);
    while (!waiter.done) { /* One round will do, once the waiter has begun. */
        tick_cancel(service, inner->timer);
        inner = probe_group(service, group);
        os_sleep(A_WHILE);
    }
    CHECK_OK(task_join(&waiter));
}

/* ---- tick_disarm_wait ---- */

MANUAL_TEST(disarm_wait, keeps_a_reusable_timer_and_ends_any_other) {
    const struct probe *reusable = START(service, .when = 1, .flags = TICK_REUSABLE | TICK_GROUP);
    const struct probe *child = START(service, .when = HOUR, .parent = reusable->timer);
    const struct probe *other = START(service, .when = 1, .period = 1);
    bool prevented = false;
    CHECK_OK(tick_disarm_wait(service, reusable->timer, 0, &prevented));
    CHECK(prevented && !reusable->released && !child->released);
    CHECK_OK(tick_disarm_wait(service, reusable->timer, 0, &prevented));
    CHECK(!prevented);
    CHECK_OK(tick_disarm_wait(service, other->timer, 0, &prevented));
    CHECK(prevented);
    CHECK_ENDED(other, TICK_END_CANCELLED, 0);
    CHECK_OK(tick_reset(service, reusable->timer, 1));
    CHECK_EQ(tick_advance(service, 5), 1);
}

static void rearm_every_way(struct probe *probe) {
    CHECK_OK(tick_reset(probe->service, probe->timer, 0));
    CHECK_OK(tick_reset_at(probe->service, probe->timer, 0, TICK_IF_PENDING));
    CHECK_OK(tick_trigger(probe->service, probe->timer));
}

/* A repeating timer is pending while it runs, until the disarm that begins the wait. */
RIG_TEST(disarm_wait, makes_the_running_callbacks_reset_do_nothing, ALL, ALL) {
    for (uint64_t flags = 0; flags <= TICK_REUSABLE; flags += TICK_REUSABLE) {
        struct probe *probe = START(service, .period = HOUR, .flags = flags,
                                    .arg = SCRIPT(.hold = true, .on_fire = rearm_every_way));
        struct task waiter;
        AWAIT(probe->started);
        task_start(&waiter, disarm_and_wait, probe);
        AWAIT(probe_deadline(probe) == NOT_PENDING);
        latch_open(&probe->gate);
        CHECK_OK(task_join(&waiter));
        CHECK_EQ(probe->finished, 1);
        CHECK_EQ(probe_deadline(probe), NOT_PENDING);
        CHECK_EQ(probe->released, flags == 0);
        CHECK_EQ(tick_reset(service, probe->timer, HOUR), flags == 0 ? -ENOENT : 0);
    }
}

static void rearm_once(struct probe *probe) {
    if (probe->started == 1) {
        probe_rearm(probe);
    }
}

SERVICE_TEST(disarm_wait, that_times_out_lets_the_callback_rearm, .workers = 1) {
    struct probe *probe =
        START(service, .flags = TICK_REUSABLE, .arg = SCRIPT(.hold = true, .on_fire = rearm_once));
    AWAIT(probe->started);
    CHECK_EQ(tick_disarm_wait(service, probe->timer, TICK_MS(1), NULL), -ETIMEDOUT);
    latch_open(&probe->gate);
    AWAIT(probe->finished == 2);
}

SERVICE_TEST(disarm_wait, lets_another_threads_arming_stand, .workers = 1) {
    struct probe *probe = START(service, .period = HOUR, .flags = TICK_REUSABLE, .arg = HELD);
    struct task waiter;
    AWAIT(probe->started);
    task_start(&waiter, disarm_and_wait, probe);
    AWAIT(probe_deadline(probe) == NOT_PENDING);
    CHECK_OK(tick_reset(service, probe->timer, 0));
    latch_open(&probe->gate);
    CHECK_OK(task_join(&waiter));
    AWAIT(probe->finished == 2);
}

static void disarm_self(struct probe *probe) {
    CHECK_EQ(disarm_and_wait(probe), -EDEADLK);
}

MANUAL_TEST(disarm_wait, in_its_own_callback_disarms_without_waiting) {
    const struct probe *probe =
        START(service, .period = 1, .flags = TICK_REUSABLE, .arg = SCRIPT(.on_fire = disarm_self));
    CHECK_EQ(tick_advance(service, 5), 1);
    CHECK(!probe->released);
}

RIG_TEST(disarm_wait, always_stops_a_timer_that_rearms_itself, ONLY(TICK_DRIVER_DEFAULT), POOLS) {
    struct probe *probe =
        START(service, .flags = TICK_DISARMED, .arg = SCRIPT(.on_fire = probe_rearm));
    REPEAT_FOR(TICK_MS(100)) {
        const int before = probe->started;
        CHECK_OK(tick_trigger(service, probe->timer));
        AWAIT(probe->started > before);
        CHECK_OK(disarm_and_wait(probe));
        CHECK_EQ(probe->started, probe->finished);
        CHECK_EQ(probe_deadline(probe), NOT_PENDING);
    }
}
