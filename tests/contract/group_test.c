/* Groups: how one lives and ends, who may join it, and how its descendants end with it. */
#define EVERY_KIND
#include "tests/support/support.h"

enum { ANCESTORS_MOST = 32 };

static int start_under(tick_service *service, tick_timer parent) {
    tick_timer timer = {42};
    const tick_spec spec = {never_fires, .when = TICK_NEVER, .parent = parent};
    const int result = tick_schedule(service, &spec, &timer);
    CHECK_EQ(timer.id == 42, result != 0);
    return result;
}

static void check_acts_as_cancelled(const struct probe *probe) {
    tick_service *service = probe->service;
    CHECK_EQ(probe_deadline(probe), NOT_PENDING);
    CHECK(!tick_is_pending(service, probe->timer, NULL));
    CHECK_EQ(tick_inspect(service, probe->timer, &(tick_info){0}), -ENOENT);
    CHECK_EQ(tick_reset(service, probe->timer, 0), -ENOENT);
    CHECK_EQ(tick_set_period(service, probe->timer, 1), -ENOENT);
    CHECK_EQ(start_under(service, probe->timer), -ENOENT);
    CHECK(!tick_disarm(service, probe->timer));
    CHECK(!tick_cancel(service, probe->timer));
}

/* ---- The group itself ---- */

MANUAL_TEST(group, tick_group_makes_one_that_is_idle_until_it_is_cancelled) {
    const struct probe *group = probe_group(service, NULL);
    const struct probe *child = START(service, .when = 10, .parent = group->timer);
    CHECK_EQ(probe_deadline(group), NOT_PENDING);
    CHECK_EQ(tick_advance(service, CENTURY), 1);
    CHECK_ENDED(child, TICK_END_FIRED, 1);
    CHECK_EQ(service_stats(service).live, 1);
    CHECK(!tick_disarm(service, group->timer));
    CHECK_EQ(group->released, 0);
    CHECK(!tick_cancel(service, group->timer));
    CHECK_ENDED(group, TICK_END_CANCELLED, 0);
}

MANUAL_TEST(group, needs_no_release_and_no_handle) {
    tick_timer group;
    CHECK_OK(tick_group(service, (tick_timer){0}, NULL, NULL, &group));
    CHECK_OK(tick_group(service, group, NULL, NULL, NULL));
    CHECK_EQ(service_stats(service).live, 2);
    CHECK(!tick_cancel(service, group));
    CHECK_EQ(service_stats(service).live, 0);
}

MANUAL_TEST(group, a_reset_gives_it_a_deadline_that_can_be_moved_and_dropped) {
    const struct probe *group = probe_group(service, NULL);
    const struct probe *child = START(service, .when = 10, .period = 10, .parent = group->timer);
    CHECK_OK(tick_reset(service, group->timer, 5));
    CHECK(tick_disarm(service, group->timer));
    CHECK_OK(tick_reset(service, group->timer, 15));
    CHECK_OK(tick_reset(service, group->timer, 25));
    CHECK_EQ(probe_deadline(group), 25);
    CHECK_EQ(tick_advance(service, 24), 2);
    CHECK_EQ(group->released, 0);
    CHECK(tick_advance(service, 1) >= 0);
    CHECK_ENDED(group, TICK_END_FIRED, 0);
    CHECK_ENDED(child, TICK_END_CANCELLED, 2);
    CHECK_EQ(tick_advance(service, HOUR), 0);
}

MANUAL_TEST(group, firing_ends_any_that_has_no_callback) {
    const tick_spec kinds[] = {{.flags = 0},
                               {.flags = TICK_REUSABLE},
                               {.period = 1},
                               {.period = 1, .flags = TICK_FIXED_DELAY},
                               {.lane = 1},
                               {.flags = TICK_URGENT},
                               {.flags = TICK_DIRECT},
                               {.flags = TICK_WALL_CLOCK}};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        test_case("kind %d", (int)i);
        atomic_int ends = 0;
        tick_spec spec = kinds[i];
        spec.flags |= TICK_GROUP;
        spec.when = 10;
        spec.release = count_end;
        spec.arg = &ends;
        const struct probe *child =
            START(service, .when = 11, .parent = start_many(service, 1, spec, 0)[0]);
        CHECK(tick_advance(service, 100) >= 0);
        CHECK_ENDED(child, TICK_END_CANCELLED, 0);
        CHECK_EQ(ends, 1);
    }
}

MANUAL_TEST(group, firing_does_not_end_a_reusable_or_repeating_one_that_has_a_callback) {
    const struct probe *groups[] = {
        START(service, .when = 10, .flags = TICK_GROUP | TICK_REUSABLE),
        START(service, .when = 10, .period = HOUR, .flags = TICK_GROUP)};
    const struct probe *children[] = {START(service, .when = 20, .parent = groups[0]->timer),
                                      START(service, .when = 20, .parent = groups[1]->timer)};
    CHECK_EQ(tick_advance(service, 20), 4);
    for (size_t i = 0; i < COUNT(groups); i++) {
        CHECK_FIRED(groups[i], 10);
        CHECK_ENDED(children[i], TICK_END_FIRED, 1);
        CHECK_OK(start_under(service, groups[i]->timer));
    }
}

RIG_TEST(group, a_one_shot_ends_when_its_callback_returns_and_children_start_until_then,
         REAL_CLOCKS, MANY_THREADS) {
    struct probe *group = START(service, .flags = TICK_GROUP, .arg = HELD);
    AWAIT(group->started);
    const struct probe *beside = START(service, .parent = group->timer);
    const struct probe *far = START(service, .when = HOUR, .parent = group->timer);
    AWAIT(probe_ended(beside));
    CHECK_ENDED(beside, TICK_END_FIRED, 1);
    CHECK(!probe_ended(far));
    latch_open(&group->gate);
    AWAIT(probe_ended(group));
    CHECK_ENDED(group, TICK_END_FIRED, 1);
    CHECK_ENDED(far, TICK_END_CANCELLED, 0);
}

static void rearm_once(struct probe *probe) {
    CHECK(probe->started > 1 || tick_reset(probe->service, probe->timer, 10) == 0);
}

MANUAL_TEST(group, a_one_shot_that_rearms_itself_keeps_its_children) {
    const struct probe *group =
        START(service, .when = 10, .flags = TICK_GROUP, .arg = SCRIPT(.on_fire = rearm_once));
    const struct probe *child = START(service, .when = 15, .period = 10, .parent = group->timer);
    CHECK_EQ(tick_advance(service, 100), 3);
    CHECK_ENDED(group, TICK_END_FIRED, 2);
    CHECK_ENDED(child, TICK_END_CANCELLED, 1);
}

MANUAL_TEST(group, passes_nothing_on) {
    const struct probe *group = START(service, .when = 50, .period = 50, .lane = 3,
                                      .flags = TICK_GROUP | TICK_URGENT | TICK_REUSABLE);
    const struct probe *ordinary = START(service, .when = 60);
    const struct probe *child = START(service, .when = 70, .parent = group->timer);
    tick_info info;
    CHECK_OK(tick_inspect(service, child->timer, &info));
    CHECK(info.spec.flags == TICK_ABSOLUTE && info.spec.lane == 0 && info.spec.period == 0);
    CHECK_EQ(tick_jump(service, 70), 3);
    CHECK_FIRED(child, 70);
    CHECK_ENDED(child, TICK_END_FIRED, 1);
    CHECK(ordinary->firings[0].order < child->firings[0].order);
}

SERVICE_TEST(group, counts_toward_max_timers_and_its_cancel_makes_room_for_all,
             .driver = TICK_DRIVER_MANUAL, .max_timers = 3) {
    for (int round = 0; round < 2; round++) {
        const struct probe *group = probe_group(service, NULL);
        const struct probe *inner = probe_group(service, group);
        CHECK_EQ(start_under(service, (tick_timer){UINT64_MAX}), -ENOENT);
        CHECK_OK(start_under(service, inner->timer));
        CHECK_EQ(start_under(service, inner->timer), -EAGAIN);
        CHECK_EQ(tick_group(service, (tick_timer){0}, never_ends, NULL, NULL), -EAGAIN);
        CHECK(!tick_cancel(service, group->timer));
    }
}

/* ---- Joining ---- */

MANUAL_TEST(group, a_start_under_a_parent_that_has_ended_is_refused_and_not_released) {
    const struct probe *ended[] = {probe_group(service, NULL), START(service, .flags = TICK_GROUP),
                                   START(service, .when = 0)};
    CHECK(!tick_cancel(service, ended[0]->timer));
    CHECK_EQ(tick_advance(service, 0), 2);
    for (size_t i = 0; i < COUNT(ended); i++) {
        probe_group(service, NULL); /* It may take the place that the ended one had. */
    }
    for (size_t i = 0; i < COUNT(ended); i++) {
        CHECK_EQ(start_under(service, ended[i]->timer), -ENOENT);
        CHECK_EQ(tick_group(service, ended[i]->timer, never_ends, NULL, NULL), -ENOENT);
    }
    CHECK_EQ(service_stats(service).scheduled, 2 * COUNT(ended));
    CHECK_OK(tick_service_stop(service, 0));
    CHECK_EQ(start_under(service, ended[0]->timer), -ECANCELED);
}

MANUAL_TEST(group, a_made_up_parent_is_refused_even_if_it_names_the_next_timer) {
    uint64_t random = SEED();
    const tick_timer first = START(service, .when = 1)->timer;
    CHECK(tick_cancel(service, first));
    const tick_timer second = START(service, .when = 1)->timer;
    CHECK(tick_cancel(service, second));
    CHECK_EQ(start_under(service, (tick_timer){2 * second.id - first.id}), -ENOENT);
    for (int i = 0; i < 1000; i++) {
        CHECK_EQ(start_under(service, (tick_timer){random_next(&random) | 1}), -ENOENT);
    }
}

SERVICE_TEST(group, a_live_parent_must_be_a_group, .driver = TICK_DRIVER_MANUAL, .max_timers = 4) {
    const struct probe *group = probe_group(service, NULL);
    CHECK_EQ(start_under(service, START(service, .when = 1)->timer), -EINVAL);
    CHECK_EQ(start_under(service, START(service, .when = 1, .parent = group->timer)->timer),
             -EINVAL);
    CHECK_OK(start_under(service, group->timer));
}

MANUAL_TEST(group, a_timer_may_have_32_ancestors_and_no_more) {
    const struct probe *root = probe_group(service, NULL);
    const struct probe *lowest = root;
    for (int i = 1; i < ANCESTORS_MOST; i++) {
        lowest = probe_group(service, lowest);
    }
    const struct probe *leaf =
        START(service, .when = 1, .flags = TICK_GROUP, .parent = lowest->timer);
    CHECK_EQ(start_under(service, leaf->timer), -ELOOP);
    CHECK_EQ(tick_group(service, leaf->timer, never_ends, NULL, NULL), -ELOOP);
    CHECK(!tick_cancel(service, root->timer));
    CHECK_ENDED(leaf, TICK_END_CANCELLED, 0);
    CHECK_EQ(service_stats(service).live, 0);
}

/* ---- Ending together ---- */

enum ending { BY_CANCEL, BY_CANCEL_WAIT, BY_DISARM, BY_FIRING, BY_STOP, ENDINGS };

static void end_group(const struct probe *group, enum ending ending) {
    tick_service *service = group->service;
    CHECK(ending != BY_CANCEL || tick_cancel(service, group->timer));
    CHECK(ending != BY_CANCEL_WAIT || tick_cancel_wait(service, group->timer, 0, NULL) == 0);
    CHECK(ending != BY_DISARM || tick_disarm(service, group->timer));
    CHECK(ending != BY_FIRING || tick_advance(service, 0) == 1);
    CHECK(ending != BY_STOP || tick_service_stop(service, 0) == 0);
}

TEST(group, descendants_of_every_sort_end_inside_the_call_that_ends_it) {
    const tick_spec sorts[] = {{.when = 1},
                               {.when = TICK_NEVER},
                               {.when = 1, .period = 1, .lane = 1},
                               {.flags = TICK_DISARMED},
                               {.when = 1, .flags = TICK_URGENT},
                               {.when = 1, .flags = TICK_DIRECT},
                               {.when = 1, .flags = TICK_WALL_CLOCK},
                               {.when = 1, .flags = TICK_GROUP},
                               {.flags = TICK_POSTED}};
    for (enum ending ending = 0; ending < ENDINGS; ending++) {
        test_case("ending %d", (int)ending);
        tick_service *service = MANUAL_SERVICE();
        const struct probe *group = START(service, .when = -1, .flags = TICK_GROUP | TICK_ABSOLUTE);
        const struct probe *inner = probe_group(service, probe_group(service, group));
        const struct probe *probes[2 * COUNT(sorts)];
        for (size_t i = 0; i < COUNT(probes); i++) {
            tick_spec spec = sorts[i / 2];
            spec.parent = i % 2 ? inner->timer : group->timer;
            probes[i] = probe_start(service, spec);
        }
        end_group(group, ending);
        for (size_t i = 0; i < COUNT(probes); i++) {
            CHECK_ENDED(probes[i], ending == BY_STOP ? TICK_END_STOPPED : TICK_END_CANCELLED, 0);
        }
        CHECK(probe_ended(inner) && probe_ended(group));
        CHECK(service_stats(service).live == 0 && tick_pending_count(service) == 0);
        CHECK_EQ(tick_advance(service, HOUR), 0);
        service_close(service);
    }
}

MANUAL_TEST(group, its_end_leaves_its_parent_its_siblings_and_strangers_alone) {
    const struct probe *root = probe_group(service, NULL);
    const struct probe *left = probe_group(service, root);
    const struct probe *right = probe_group(service, root);
    const struct probe *doomed = START(service, .when = 1, .parent = left->timer);
    START(service, .when = 1, .parent = right->timer);
    START(service, .when = 1, .parent = root->timer);
    START(service, .when = 1);
    CHECK(!tick_cancel(service, left->timer));
    check_acts_as_cancelled(doomed);
    CHECK_EQ(tick_advance(service, 1), 3);
    CHECK(!root->released && !right->released);
}

MANUAL_TEST(group, children_may_leave_in_any_order_before_it_ends) {
    enum { CHILDREN = 5 };
    for (unsigned leaving = 0; leaving < 1U << CHILDREN; leaving++) {
        const struct probe *group = probe_group(service, NULL);
        const struct probe *children[CHILDREN];
        for (int i = 0; i < CHILDREN; i++) {
            children[i] = START(service, .when = 1, .parent = group->timer);
        }
        for (int i = 0; i < CHILDREN; i++) {
            CHECK(!(leaving & ONLY(i)) || tick_cancel(service, children[i]->timer));
        }
        const struct probe *stranger = START(service, .when = 1);
        CHECK(!tick_cancel(service, group->timer));
        for (int i = 0; i < CHILDREN; i++) {
            CHECK_ENDED(children[i], TICK_END_CANCELLED, 0);
        }
        CHECK(tick_cancel(service, stranger->timer));
    }
}

static void check_the_others_have_ended(struct probe *probe) {
    struct probe *const *others = probe->script.context;
    for (; *others; others++) {
        check_acts_as_cancelled(*others);
    }
}

/* Whichever release comes first sees the rest before the service has got to them. */
MANUAL_TEST(group, descendants_have_all_ended_before_the_first_release) {
    for (enum ending ending = 0; ending < BY_STOP; ending++) {
        struct probe *probes[5] = {0};
        const struct probe *group = START(service, .flags = TICK_GROUP);
        const struct probe *inner = probe_group(service, group);
        for (size_t i = 0; i + 1 < COUNT(probes); i++) {
            probes[i] =
                START(service, .when = 1, .flags = i < 2 ? TICK_GROUP : 0,
                      .parent = (i % 2 ? inner : group)->timer,
                      .arg = SCRIPT(.on_release = check_the_others_have_ended, .context = probes));
        }
        end_group(group, ending);
        CHECK(probe_ended(group) && probe_ended(inner));
    }
}

MANUAL_TEST(group, none_of_a_crowd_that_is_due_with_it_starts_after_its_end) {
    atomic_int *ends = NEW(atomic_int, 1);
    const struct probe *group = START(service, .when = 10, .flags = TICK_GROUP);
    const struct probe *inner = probe_group(service, group);
    start_many(service, 2 * CROWD,
               (tick_spec){never_fires, ends, count_end, .when = 10, .parent = inner->timer}, 0);
    CHECK_EQ(tick_advance(service, 10), 1);
    CHECK_EQ(*ends, 2 * CROWD);
}

RIG_TEST(group, a_descendant_that_is_already_queued_does_not_start, REAL_CLOCKS,
         ONLY(VENUE_ONE_WORKER)) {
    struct probe *group = START(service, .flags = TICK_GROUP, .arg = HELD);
    AWAIT(group->started);
    const struct probe *queued[] = {START(service, .parent = group->timer),
                                    START(service, .lane = 1, .parent = group->timer),
                                    START(service, .flags = TICK_POSTED, .parent = group->timer)};
    AWAIT(service_stats(service).backlog == COUNT(queued));
    latch_open(&group->gate);
    for (size_t i = 0; i < COUNT(queued); i++) {
        AWAIT(probe_ended(queued[i]));
        CHECK_ENDED(queued[i], TICK_END_CANCELLED, 0);
    }
}

static void fail_to_rearm(struct probe *probe) {
    CHECK_EQ(tick_reset(probe->service, probe->timer, 0), -ENOENT);
}

MANUAL_TEST(group, a_running_descendant_is_outdated_and_cannot_go_on) {
    for (tick_ns period = 0; period <= 1; period++) {
        const struct probe *group = probe_group(service, NULL);
        struct probe *child =
            START(service, .period = period, .parent = probe_group(service, group)->timer,
                  .arg = SCRIPT(.on_fire = fail_to_rearm));
        probe_enter(child, 100);
        CHECK(!tick_cancel(service, group->timer));
        CHECK_EQ(probe_deadline(child), NOT_PENDING);
        CHECK_EQ(probe_leave(child), 1);
        CHECK_ENDED(child, TICK_END_CANCELLED, 1);
        CHECK(!child->firings[0].current);
    }
}

static void stop_the_service(struct probe *probe) {
    CHECK_EQ(tick_service_stop(probe->service, 0), -EDEADLK);
}

MANUAL_TEST(group, descendants_keep_the_first_reason_if_a_stop_follows) {
    const struct probe *group = probe_group(service, NULL);
    const struct probe *inner = probe_group(service, group);
    const struct probe *probes[4];
    for (size_t i = 0; i < COUNT(probes); i++) {
        probes[i] = START(service, .when = 1, .parent = (i % 2 ? inner : group)->timer,
                          .arg = SCRIPT(.on_release = stop_the_service));
    }
    CHECK(!tick_cancel(service, group->timer));
    for (size_t i = 0; i < COUNT(probes); i++) {
        CHECK_ENDED(probes[i], TICK_END_CANCELLED, 0);
    }
    CHECK_ENDED(inner, TICK_END_CANCELLED, 0);
    CHECK_ENDED(group, TICK_END_CANCELLED, 0);
}

/* ---- A start against the end ---- */

struct joiners {
    tick_service *service;
    tick_timer parent;
    atomic_int accepted, ends;
};

static int join_until_refused(void *arg) {
    struct joiners *joiners = arg;
    const tick_spec spec = {never_fires, &joiners->ends, count_end, .when = HOUR,
                            .parent = joiners->parent};
    int result = 0;
    while (joiners->accepted < CROWD &&
           (result = tick_schedule(joiners->service, &spec, NULL)) == 0) {
        joiners->accepted++;
    }
    CHECK(result == 0 || result == -ENOENT);
    return 0;
}

SERVICE_TEST(group, a_start_that_races_with_its_end_fails_or_is_ended_by_it, .workers = 2) {
    REPEAT_FOR(TICK_MS(200)) {
        const struct probe *group = probe_group(service, NULL);
        struct joiners joiners = {.service = service,
                                  .parent =
                                      (repeats & 1 ? probe_group(service, group) : group)->timer};
        struct task tasks[2];
        task_start(&tasks[0], join_until_refused, &joiners);
        task_start(&tasks[1], join_until_refused, &joiners);
        AWAIT(joiners.accepted);
        CHECK(repeats & 2 ? tick_reset(service, group->timer, 0) == 0
                          : !tick_cancel(service, group->timer));
        AWAIT(group->released);
        const int ends = joiners.ends;
        CHECK_OK(task_join(&tasks[0]) + task_join(&tasks[1]));
        CHECK_EQ(joiners.accepted, ends);
    }
}
