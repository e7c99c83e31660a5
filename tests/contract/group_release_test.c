/* The releases of a group and its descendants: their order, where they run, and waiting for them.
 */
#include "tests/support/support.h"

/* Far more than one slice of work. */
enum { LARGE = 5 * CROWD };

/* A group's descendants, and the threads that have released them. */
struct brood {
    int size;
    atomic_int ends, groups_ended;
    atomic_int forbidden_thread;
    atomic_int exit_every; /* Unless 0, every so many releases end their thread. */
};

static void release_a_child(void *arg, tick_end why) {
    struct brood *brood = arg;
    CHECK_EQ(why, TICK_END_CANCELLED);
    CHECK(thread_number() != brood->forbidden_thread);
    const int every = brood->exit_every;
    if (++brood->ends % (every ? every : INT32_MAX) == 0) {
        os_thread_exit();
    }
}

static void release_the_group(void *arg, tick_end why) {
    struct brood *brood = arg;
    CHECK(why != TICK_END_STOPPED);
    CHECK(thread_number() != brood->forbidden_thread);
    CHECK_EQ(brood->ends, brood->size);
    CHECK_EQ(brood->groups_ended++, 0);
}

/* Returns a disarmed group. Half of the brood are its children, and half its grandchildren. */
static tick_timer start_brood(tick_service *service, struct brood *brood, uint64_t flags) {
    tick_timer groups[2];
    const tick_spec spec = {
        .arg = brood, .release = release_the_group, .flags = flags | TICK_GROUP | TICK_DISARMED};
    CHECK_OK(tick_schedule(service, &spec, &groups[0]));
    CHECK_OK(tick_group(service, groups[0], NULL, NULL, &groups[1]));
    for (int i = 0; i < brood->size; i++) {
        const tick_spec child = {never_fires, brood, release_a_child, .when = HOUR,
                                 .parent = groups[i % 2]};
        CHECK_OK(tick_schedule(service, &child, NULL));
    }
    return groups[0];
}

/* ---- Order and place ---- */

TEST(group_release, comes_after_those_of_its_descendants_on_the_thread_that_ends_it) {
    for (int stops = 0; stops <= 1; stops++) {
        tick_service *service = SERVICE(.workers = 2);
        const struct probe *tree[15] = {probe_group(service, NULL)};
        for (size_t i = 1; i < COUNT(tree); i++) {
            tree[i] = probe_group(service, tree[(i - 1) / 2]);
        }
        CHECK(stops ? tick_service_stop(service, 0) == 0 : !tick_cancel(service, tree[0]->timer));
        for (size_t i = 0; i < COUNT(tree); i++) {
            CHECK_ENDED(tree[i], stops ? TICK_END_STOPPED : TICK_END_CANCELLED, 0);
            CHECK_EQ(tree[i]->release_thread, thread_number());
            CHECK(i == 0 || tree[i]->release_order < tree[(i - 1) / 2]->release_order);
        }
        service_close(service);
    }
}

RIG_TEST(group_release, waits_for_a_descendant_that_is_running, ALL, ALL) {
    const struct probe *group = START(service, .when = HOUR, .flags = TICK_GROUP);
    const struct probe *inner = probe_group(service, group);
    const struct probe *idle = START(service, .when = HOUR, .parent = inner->timer);
    struct probe *running = START(service, .parent = inner->timer, .arg = HELD);
    AWAIT(running->started);
    CHECK(!tick_cancel(service, group->timer));
    CHECK_ENDED(idle, TICK_END_CANCELLED, 0);
    CHECK(!inner->released && !group->released);
    latch_open(&running->gate);
    AWAIT(group->released);
    CHECK_ENDED(running, TICK_END_CANCELLED, 1);
    CHECK(running->release_order < inner->release_order &&
          inner->release_order < group->release_order);
}

MANUAL_TEST(group_release, waits_for_a_release_inside_the_cancel_of_another_thread) {
    const struct probe *group = START(service, .when = 1, .flags = TICK_GROUP);
    struct probe *child =
        START(service, .when = 1, .parent = group->timer, .arg = SCRIPT(.on_release = probe_hold));
    struct task canceller;
    task_start(&canceller, probe_cancel, child);
    AWAIT(child->released);
    CHECK(!tick_cancel(service, group->timer));
    CHECK_EQ(tick_cancel_wait(service, group->timer, 0, NULL), -ETIMEDOUT);
    CHECK_EQ(group->released, 0);
    latch_open(&child->gate);
    CHECK(task_join(&canceller));
    CHECK_ENDED(group, TICK_END_CANCELLED, 0);
}

MANUAL_TEST(group_release, waits_for_its_own_callback_though_its_descendants_do_not) {
    struct probe *group = START(service, .flags = TICK_GROUP);
    const struct probe *child = START(service, .when = HOUR, .parent = group->timer);
    probe_enter(group, 0);
    CHECK(!tick_cancel(service, group->timer));
    CHECK_ENDED(child, TICK_END_CANCELLED, 0);
    CHECK_EQ(group->released, 0);
    CHECK_EQ(probe_leave(group), 1);
    CHECK_ENDED(group, TICK_END_CANCELLED, 1);
}

SERVICE_TEST(group_release, is_in_no_lane, .workers = 2) {
    struct probe *blocker = START(service, .lane = 1, .arg = HELD);
    AWAIT(blocker->started);
    const struct probe *group = START(service, .when = HOUR, .lane = 1, .flags = TICK_GROUP);
    struct probe *child = START(service, .parent = group->timer, .arg = HELD);
    AWAIT(child->started);
    CHECK(!tick_cancel(service, group->timer));
    latch_open(&child->gate);
    AWAIT(group->released);
    CHECK_EQ(blocker->finished, 0);
    latch_open(&blocker->gate);
}

SERVICE_TEST(group_release, a_stop_waits_for_it, .workers = 1) {
    struct probe *group =
        START(service, .when = HOUR, .flags = TICK_GROUP, .arg = SCRIPT(.on_release = probe_hold));
    struct probe *child = START(service, .period = HOUR, .parent = group->timer, .arg = HELD);
    AWAIT(child->started);
    CHECK_EQ(tick_service_stop(service, 0), -ETIMEDOUT);
    CHECK_EQ(group->released, 0);
    latch_open(&child->gate);
    AWAIT(group->released);
    CHECK_EQ(tick_service_stop(service, TICK_MS(1)), -ETIMEDOUT);
    latch_open(&group->gate);
    CHECK_OK(tick_service_stop(service, PATIENCE));
    CHECK_ENDED(child, TICK_END_STOPPED, 1);
    CHECK_ENDED(group, TICK_END_STOPPED, 0);
}

static void cancel_the_context(struct probe *probe) {
    CHECK(!probe_cancel(probe->script.context));
}

MANUAL_TEST(group_release, a_descendant_may_cancel_the_group_from_its_callback_or_its_release) {
    for (int in_release = 0; in_release <= 1; in_release++) {
        struct probe *group = START(service, .when = HOUR, .flags = TICK_GROUP);
        struct script script = {.context = group};
        *(in_release ? &script.on_release : &script.on_fire) = cancel_the_context;
        const struct probe *child = START(service, .parent = group->timer, .arg = &script);
        const struct probe *sibling = START(service, .parent = group->timer);
        CHECK_EQ(tick_advance(service, 0), 1);
        CHECK_ENDED(child, in_release ? TICK_END_FIRED : TICK_END_CANCELLED, 1);
        CHECK_ENDED(sibling, TICK_END_CANCELLED, 0);
        CHECK_ENDED(group, TICK_END_CANCELLED, 0);
        CHECK(child->release_order < group->release_order);
    }
}

/* ---- Large groups that end by firing ---- */

RIG_TEST(group_release, a_large_group_that_fires_is_released_in_full_with_no_further_call, ALL,
         ALL) {
    struct brood *brood = NEW(struct brood, 1);
    brood->size = CROWD;
    CHECK_OK(tick_reset(service, start_brood(service, brood, 0), 0));
    AWAIT(brood->groups_ended);
}

TEST(group_release, they_come_in_slices_between_other_work_and_make_room_as_they_do) {
    struct brood brood = {.size = LARGE};
    struct host_alarm alarm = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .max_timers = LARGE + 3);
    const tick_timer group = start_brood(service, &brood, 0);
    const struct probe *other = START(service, .flags = TICK_DISARMED);
    CHECK_OK(tick_reset(service, group, 0));
    AWAIT(tick_poll(service, 1) >= 0 && brood.ends);
    CHECK_OK(tick_reset(service, other->timer, 0));
    AWAIT(tick_poll(service, 1) >= 0 && other->started);
    CHECK(brood.ends < LARGE);
    while (!brood.groups_ended) {
        const int before = brood.ends;
        CHECK(alarm.setting <= alarm.now);
        CHECK_EQ(tick_poll(service, 1), 0);
        CHECK_BETWEEN(brood.ends - before, 0, CROWD);
    }
    start_many(service, LARGE + 2, (tick_spec){never_fires, .when = HOUR}, 0);
    service_close(service);
}

static void hold_the_first(void *arg, tick_end why) {
    struct brood *brood = arg;
    CHECK_EQ(why, TICK_END_CANCELLED);
    if (brood->ends++ == 0) {
        AWAIT(brood->ends == brood->size);
    }
}

SERVICE_TEST(group_release, one_that_blocks_holds_up_no_other_while_a_worker_is_idle,
             .workers = 2) {
    struct brood *brood = NEW(struct brood, 1);
    brood->size = 10;
    tick_timer group;
    const tick_spec spec = {do_nothing, .when = HOUR, .lane = 1, .flags = TICK_GROUP};
    CHECK_OK(tick_schedule(service, &spec, &group));
    start_many(service, brood->size,
               (tick_spec){never_fires, brood, hold_the_first, .when = HOUR, .parent = group}, 0);
    CHECK_OK(tick_reset(service, group, 0));
    AWAIT(brood->ends == brood->size);
}

static void forbid_the_urgent_thread(void *context, tick_role role, int index) {
    (void)index;
    if (role == TICK_ROLE_URGENT) {
        ((struct brood *)context)->forbidden_thread = thread_number();
    }
}

TEST(group_release, the_urgent_thread_leaves_the_descendants_of_a_group_that_it_fires) {
    for (int size = 2; size <= CROWD; size += CROWD - 2) {
        struct brood brood = {.size = size};
        tick_service *service =
            SERVICE(.workers = 1, .thread_hook = {forbid_the_urgent_thread, &brood});
        struct probe *blocker = START(service, .arg = HELD);
        AWAIT(blocker->started);
        const tick_timer group = start_brood(service, &brood, TICK_URGENT);
        CHECK_OK(tick_reset(service, group, 0));
        AWAIT(tick_inspect(service, group, &(tick_info){0}) == -ENOENT);
        latch_open(&blocker->gate);
        AWAIT(brood.groups_ended);
        CHECK(brood.forbidden_thread != 0);
        service_close(service);
    }
}

/* Returns a service on which the group has fired, and most of its descendants await their release.
 */
static tick_service *leave_half_released(struct brood *brood, tick_timer *group) {
    tick_service *service = ALARM_SERVICE(NEW(struct host_alarm, 1));
    *group = start_brood(service, brood, 0);
    CHECK_OK(tick_reset(service, *group, 0));
    AWAIT(tick_poll(service, 1) >= 0 && brood->ends);
    CHECK(brood->ends < brood->size);
    return service;
}

TEST(group_release, a_destroy_finishes_them_with_the_reason_that_they_had) {
    struct brood brood = {.size = LARGE};
    service_close(leave_half_released(&brood, &(tick_timer){0}));
    CHECK_EQ(brood.groups_ended, 1);
}

/* ---- Cancelling and waiting ---- */

MANUAL_TEST(group_cancel, is_true_only_if_it_prevents_the_groups_own_firing) {
    const struct probe *groups[] = {probe_group(service, NULL), probe_group(service, NULL),
                                    START(service, .when = 1, .flags = TICK_GROUP)};
    CHECK_OK(tick_reset(service, groups[1]->timer, 1));
    for (size_t i = 0; i < COUNT(groups); i++) {
        START(service, .when = 1, .parent = groups[i]->timer);
        CHECK_EQ(tick_cancel(service, groups[i]->timer), i > 0);
        CHECK(!tick_cancel(service, groups[i]->timer));
    }
}

static int wait_for_the_group(void *arg) {
    const struct probe *group = arg;
    const int result = tick_cancel_wait(group->service, group->timer, PATIENCE, NULL);
    CHECK_EQ(group->released, 1);
    return result;
}

SERVICE_TEST(group_cancel, waits_for_a_descendants_callback_or_release_whether_or_not_it_has_ended,
             .workers = 2) {
    for (int i = 0; i < 4; i++) {
        test_case("case %d", i);
        const bool has_fired = i & 1;
        struct probe *group = START(service, .when = HOUR, .flags = TICK_GROUP);
        struct probe *child = START(service, .parent = probe_group(service, group)->timer,
                                    .arg = i & 2 ? SCRIPT(.on_release = probe_hold) : HELD);
        AWAIT(i & 2 ? child->released : child->started);
        CHECK_OK(tick_reset(service, group->timer, has_fired ? 0 : HOUR));
        AWAIT(!has_fired || tick_inspect(service, group->timer, &(tick_info){0}) == -ENOENT);
        bool prevented = has_fired;
        CHECK_EQ(tick_cancel_wait(service, group->timer, 0, &prevented), -ETIMEDOUT);
        CHECK_EQ(prevented, !has_fired);
        struct task waiter;
        task_start(&waiter, wait_for_the_group, group);
        os_sleep(A_WHILE / 2);
        CHECK(!waiter.done);
        latch_open(&child->gate);
        CHECK_OK(task_join(&waiter));
        CHECK_ENDED(group, has_fired ? TICK_END_FIRED : TICK_END_CANCELLED, has_fired);
    }
}

static void fail_to_wait_for_the_context(struct probe *probe) {
    const struct probe *group = probe->script.context;
    CHECK_EQ(tick_cancel_wait(group->service, group->timer, TICK_NEVER, NULL), -EDEADLK);
}

RIG_TEST(group_cancel, inside_a_descendants_callback_or_release_it_cancels_but_does_not_wait, ALL,
         ALL) {
    struct probe *group = probe_group(service, NULL);
    const struct probe *inner = probe_group(service, group);
    struct script script = {.on_fire = fail_to_wait_for_the_context,
                            .on_release = fail_to_wait_for_the_context,
                            .context = group};
    const struct probe *idle = START(service, .when = HOUR, .parent = inner->timer, .arg = &script);
    const struct probe *child = START(service, .parent = inner->timer, .arg = &script);
    AWAIT(group->released);
    CHECK_ENDED(idle, TICK_END_CANCELLED, 0);
    CHECK_ENDED(child, TICK_END_CANCELLED, 1);
}

static void wait_for_the_context(struct probe *probe) {
    CHECK_OK(wait_for_the_group(probe->script.context));
}

MANUAL_TEST(group_cancel, a_callback_may_wait_for_a_group_that_is_not_its_ancestor) {
    struct probe *root = START(service, .when = 2, .flags = TICK_GROUP,
                               .arg = SCRIPT(.on_fire = wait_for_the_context));
    struct probe *groups[] = {probe_group(service, root), probe_group(service, root)};
    START(service, .when = HOUR, .parent = groups[0]->timer);
    START(service, .when = HOUR, .parent = groups[1]->timer);
    START(service, .when = 1, .parent = root->timer,
          .arg = SCRIPT(.on_fire = wait_for_the_context, .context = groups[0]));
    root->script.context = groups[1];
    CHECK_EQ(tick_advance(service, 2), 2);
}

TEST(group_cancel, a_wait_runs_the_releases_that_nobody_has_begun) {
    struct brood brood = {.size = LARGE};
    tick_timer group;
    tick_service *service = leave_half_released(&brood, &group);
    CHECK_OK(tick_cancel_wait(service, group, 0, NULL));
    CHECK_EQ(brood.groups_ended, 1);
    service_close(service);
}

MANUAL_TEST(group_cancel, a_release_may_wait_for_a_sibling_whose_release_has_not_begun) {
    const struct probe *group = probe_group(service, NULL);
    struct probe *first = START(service, .when = 1, .parent = group->timer);
    const struct probe *middle =
        START(service, .when = 1, .parent = group->timer,
              .arg = SCRIPT(.on_release = wait_for_the_context, .context = first));
    START(service, .when = 1, .parent = group->timer,
          .arg = SCRIPT(.on_release = wait_for_the_context, .context = first));
    struct probe *last = START(service, .when = 1, .parent = group->timer);
    START(service, .when = 1, .parent = group->timer,
          .arg = SCRIPT(.on_release = wait_for_the_context, .context = last));
    CHECK(!tick_cancel(service, group->timer));
    CHECK(middle->released && group->released);
}

/* ---- Threads that end on the way ---- */

RIG_TEST(group_exit, releases_that_end_threads_of_the_service_leave_none_out, TICK_THREADS,
         ~ONLY(VENUE_HOST_POOL)) {
    for (int round = 0; round < 3; round++) { /* A miscounted slice would stall a later sweep. */
        struct brood *brood = NEW(struct brood, 1);
        brood->size = 20;
        brood->exit_every = 5;
        const tick_timer group = start_brood(service, brood, 0);
        CHECK_OK(tick_reset(service, group, 0));
        AWAIT(brood->groups_ended);
        CHECK_OK(tick_cancel_wait(service, group, PATIENCE, NULL));
    }
    fire_one(service, 0);
}

static void exit_thread(struct probe *probe) {
    (void)probe;
    os_thread_exit();
}

RIG_TEST(group_exit, a_release_that_ends_the_cancelling_thread_leaves_the_rest_to_the_service, ALL,
         ALL) {
    struct probe *group = probe_group(service, NULL);
    const struct probe *inner = probe_group(service, group);
    const struct probe *probes[3];
    for (size_t i = 0; i < COUNT(probes); i++) {
        probes[i] = START(service, .when = HOUR, .parent = inner->timer,
                          .arg = SCRIPT(.on_release = i == 1 ? exit_thread : NULL));
    }
    run_on_threads(1, probe_cancel, group);
    AWAIT(group->released);
    for (size_t i = 0; i < COUNT(probes); i++) {
        CHECK_ENDED(probes[i], TICK_END_CANCELLED, 0);
    }
}

static int run_the_hosts_jobs(void *pool) {
    host_pool_run_all(pool);
    return 0;
}

TEST(group_exit, releases_that_end_threads_of_the_hosts_pool_leave_none_out) {
    struct host_pool pool = {0};
    struct brood brood = {.size = 20, .exit_every = 5};
    tick_service *service = SERVICE(.executor = host_pool_hooks(&pool));
    CHECK_OK(tick_reset(service, start_brood(service, &brood, 0), 0));
    AWAIT(run_on_threads(1, run_the_hosts_jobs, &pool) >= 0 && brood.groups_ended);
    AWAIT(run_the_hosts_jobs(&pool) == 0 && tick_service_stop(service, 0) == 0);
    service_close(service);
}

static int stop(void *service) {
    return tick_service_stop(service, PATIENCE);
}

MANUAL_TEST(group_exit, a_release_that_ends_the_stopping_thread_leaves_the_rest_to_the_next_stop) {
    const struct probe *group = probe_group(service, NULL);
    const struct probe *probes[3];
    for (size_t i = 0; i < COUNT(probes); i++) {
        probes[i] = START(service, .when = HOUR, .parent = group->timer,
                          .arg = SCRIPT(.on_release = i == 1 ? exit_thread : NULL));
    }
    run_on_threads(1, stop, service);
    CHECK_OK(stop(service));
    for (size_t i = 0; i < COUNT(probes); i++) {
        CHECK_ENDED(probes[i], TICK_END_STOPPED, 0);
    }
    CHECK_ENDED(group, TICK_END_STOPPED, 0);
}

RIG_TEST(group_exit, a_groups_callback_that_ends_its_thread_still_ends_the_descendants,
         TICK_THREADS, ~ONLY(VENUE_HOST_POOL)) {
    const struct probe *group = START(service, .when = HOUR, .flags = TICK_GROUP,
                                      .arg = SCRIPT(.on_fire = probe_exit_thread));
    const struct probe *child = START(service, .when = HOUR, .parent = group->timer);
    CHECK_OK(tick_reset(service, group->timer, 0));
    AWAIT(group->released);
    CHECK_ENDED(child, TICK_END_CANCELLED, 0);
    CHECK_ENDED(group, TICK_END_FIRED, 1);
}

RIG_TEST(group_exit, the_last_callback_that_ends_its_thread_still_brings_on_the_release,
         TICK_THREADS, ~ONLY(VENUE_HOST_POOL)) {
    const struct probe *group = probe_group(service, NULL);
    struct probe *child = START(service, .parent = group->timer,
                                .arg = SCRIPT(.hold = true, .on_fire = probe_exit_thread));
    AWAIT(child->started);
    CHECK(!tick_cancel(service, group->timer));
    latch_open(&child->gate);
    AWAIT(group->released);
    CHECK_ENDED(child, TICK_END_CANCELLED, 1);
}
