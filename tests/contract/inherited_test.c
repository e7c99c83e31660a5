/* Groups, posts, drains and listings in a forked child, where the system can fork. */
#include "tests/support/support.h"

#ifndef _WIN32

static bool count_visit(void *visits, const tick_info *info) {
    (void)info;
    ++*(int *)visits;
    return true;
}

static void check_is_refused(void *arg) {
    const struct probe *child = arg;
    const struct probe *group = child->script.context;
    tick_service *service = group->service;
    int visits = 0;
    tick_info info;
    const int results[] = {
        tick_schedule(service, &(tick_spec){never_fires, .flags = TICK_URGENT}, NULL),
        tick_schedule(service, &(tick_spec){never_fires, .flags = TICK_WALL_CLOCK}, NULL),
        tick_schedule(service, &(tick_spec){never_fires, .parent = group->timer}, NULL),
        tick_group(service, group->timer, never_ends, NULL, NULL),
        tick_post(service, 0, never_fires, NULL, NULL),
        tick_after(service, 1, never_fires, NULL, NULL),
        tick_reset(service, child->timer, 1),
        tick_cancel_wait(service, group->timer, TICK_NEVER, NULL),
        tick_service_drain(service, TICK_NEVER, TICK_NEVER),
        tick_set_wall_clock(service, 0),
        tick_inspect(service, child->timer, &info),
        tick_for_each(service, count_visit, &visits),
    };
    for (size_t i = 0; i < COUNT(results); i++) {
        CHECK_EQ(results[i], -EOWNERDEAD);
    }
    CHECK(!tick_cancel(service, group->timer) && !tick_is_pending(service, child->timer, NULL));
    CHECK(tick_wall_now(service) >= 0);
    CHECK_OK(tick_service_destroy(service));
    CHECK(visits == 0 && !child->released && !group->released);
}

TEST(inherited, the_child_is_refused_and_the_parent_goes_on) {
    for (int driver = 0; driver < DRIVERS; driver++) {
        if (!driver_exists(driver)) {
            continue;
        }
        struct rig rig;
        rig_open(&rig, (tick_config){.driver = driver, .slack = TICK_MS(1)}, VENUE_WORKERS);
        struct probe *group = probe_group(rig.service, NULL);
        struct probe *child = START(rig.service, .when = HOUR, .flags = TICK_URGENT,
                                    .parent = group->timer, .arg = SCRIPT(.context = group));
        START(rig.service, .when = HOUR);
        const int process = os_fork();
        if (process == 0) {
            check_is_refused(child);
        }
        os_fork_join(process);
        CHECK_OK(tick_reset(rig.service, child->timer, 0));
        AWAIT(child->released);
        CHECK_ENDED(child, TICK_END_FIRED, 1);
        rig_close(&rig);
    }
}

struct forker {
    int process;
    int calls;
};

static void fork_the_first_time(void *arg, tick_end why) {
    struct forker *forker = arg;
    (void)why;
    if (forker->calls++ == 0) {
        forker->process = os_fork();
    }
}

enum { TIMERS = 5 };

static void check_only_the_parent_went_on(const struct forker *forker) {
    CHECK_EQ(forker->calls, forker->process == 0 ? 1 : TIMERS);
    os_fork_join(forker->process);
}

TEST(inherited, after_a_fork_in_a_descendants_release_the_child_releases_no_more) {
    for (int way = 0; way < 4; way++) {
        test_case("way %d", way);
        struct forker forker = {0};
        tick_service *service = MANUAL_SERVICE();
        tick_timer groups[2];
        CHECK_OK(tick_group(service, (tick_timer){0}, fork_the_first_time, &forker, &groups[0]));
        CHECK_OK(tick_group(service, groups[0], fork_the_first_time, &forker, &groups[1]));
        start_many(service, TIMERS - 2,
                   (tick_spec){never_fires, &forker, fork_the_first_time, .when = HOUR,
                               .parent = groups[1]},
                   0);
        CHECK_OK(tick_reset(service, groups[0], 0));
        if (way == 0) {
            tick_cancel(service, groups[0]);
        } else if (way == 1) {
            tick_cancel_wait(service, groups[0], TICK_NEVER, NULL);
        } else if (way == 2) {
            tick_advance(service, 0);
        }
        service_close(service);
        check_only_the_parent_went_on(&forker);
    }
}

static bool fork_on_the_first_visit(void *forker, const tick_info *info) {
    (void)info;
    fork_the_first_time(forker, TICK_END_FIRED);
    return true;
}

MANUAL_TEST(inherited, after_a_fork_in_a_visit_the_child_visits_no_more) {
    struct forker forker = {0};
    start_many(service, TIMERS, (tick_spec){never_fires, .when = HOUR}, 0);
    tick_for_each(service, fork_on_the_first_visit, &forker);
    check_only_the_parent_went_on(&forker);
}

#endif
