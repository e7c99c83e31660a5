/* tick_service_drain. */
#define EVERY_KIND
#include "tests/support/support.h"

#define SOON TICK_MS(2)
#define DEFAULT_DRIVER ONLY(TICK_DRIVER_DEFAULT)

static int drain_everything(void *service) {
    return tick_service_drain(service, TICK_NEVER, PATIENCE);
}

TEST(drain, needs_a_tick_thread) {
    FOR_EACH_RIG() {
        struct rig rig;
        rig_open(&rig, (tick_config){.driver = driver}, venue);
        CHECK_EQ(tick_service_drain(rig.service, TICK_NEVER, 0),
                 TICK_THREADS & ONLY(driver) ? 0 : -ENOTSUP);
        rig_close(&rig);
    }
}

RIG_TEST(drain, waits_for_each_sort_of_firing_that_is_due_by_then_and_for_no_other, TICK_THREADS,
         ALL) {
    const tick_spec sorts[] = {{.flags = 0},           {.lane = 1},
                               {.flags = TICK_URGENT}, {.flags = TICK_DIRECT},
                               {.flags = TICK_GROUP},  {.leeway = SOON}};
    const struct probe *later = START(service, .when = HOUR);
    for (size_t i = 0; i < COUNT(sorts); i++) {
        tick_spec spec = sorts[i];
        spec.when = tick_deadline(service, SOON / 4);
        spec.flags |= TICK_ABSOLUTE;
        const struct probe *probe = probe_start(service, spec);
        CHECK_OK(tick_service_drain(service, spec.when, PATIENCE));
        CHECK_ENDED(probe, TICK_END_FIRED, 1);
    }
    CHECK(probe_deadline(later) != NOT_PENDING);
}

SERVICE_TEST(drain, until_is_exact_and_counts_jitter_and_nothing_fires_early, .workers = 1) {
    const struct probe *probe = START(service, .when = HOUR, .jitter = HOUR);
    const tick_ns deadline = probe_deadline(probe);
    CHECK_OK(tick_service_drain(service, deadline - 1, 0));
    CHECK_EQ(tick_service_drain(service, deadline, 0), -ETIMEDOUT);
    const tick_ns began = os_now();
    CHECK_EQ(tick_service_drain(service, deadline, SOON), -ETIMEDOUT);
    CHECK(os_now() - began >= SOON);
    CHECK_EQ(probe_deadline(probe), deadline);
}

SERVICE_TEST(drain, timers_that_are_idle_or_armed_for_never_do_not_count, .workers = 1) {
    START(service, .when = TICK_NEVER);
    START(service, .when = TICK_NEVER, .period = 1);
    START(service, .when = TICK_NEVER, .flags = TICK_WALL_CLOCK);
    START(service, .flags = TICK_DISARMED);
    probe_group(service, NULL);
    const struct probe *reusable = START(service, .when = SOON, .flags = TICK_REUSABLE);
    CHECK_OK(drain_everything(service));
    CHECK_EQ(reusable->finished, 1);
    CHECK_OK(tick_service_drain(service, TICK_NEVER, 0));
}

SERVICE_TEST(drain, sees_a_wall_clock_timer_at_its_estimate, .workers = 1) {
    START(service, .when = HOUR, .flags = TICK_WALL_CLOCK);
    const struct probe *near = START(service, .when = SOON, .flags = TICK_WALL_CLOCK);
    CHECK_OK(tick_service_drain(service, tick_deadline(service, HOUR / 2), PATIENCE));
    CHECK_ENDED(near, TICK_END_FIRED, 1);
    CHECK_EQ(tick_service_drain(service, tick_deadline(service, 2 * HOUR), 0), -ETIMEDOUT);
}

/* The drain does not return while the gate is shut, and then does. */
static void check_waits_for(struct probe *probe) {
    struct task drainers[2];
    CHECK_EQ(tick_service_drain(probe->service, TICK_NEVER, 0), -ETIMEDOUT);
    task_start(&drainers[0], drain_everything, probe->service);
    task_start(&drainers[1], drain_everything, probe->service);
    os_sleep(A_WHILE / 4);
    CHECK(!drainers[0].done && !drainers[1].done);
    latch_open(&probe->gate);
    CHECK_OK(task_join(&drainers[0]));
    CHECK_OK(task_join(&drainers[1]));
}

RIG_TEST(drain, waits_for_a_running_callback_and_for_its_release, DEFAULT_DRIVER, ALL) {
    struct probe *running = START(service, .arg = HELD);
    AWAIT(running->started);
    check_waits_for(running);
    CHECK_ENDED(running, TICK_END_FIRED, 1);
    struct probe *releasing = START(service, .arg = SCRIPT(.on_release = probe_hold));
    AWAIT(releasing->released);
    check_waits_for(releasing);
}

RIG_TEST(drain, waits_for_every_post_whatever_until_is, TICK_THREADS, ALL) {
    atomic_int *fired = NEW(atomic_int, 1);
    struct probe *blocker = START(service, .lane = 1, .flags = TICK_POSTED, .arg = HELD);
    CHECK_EQ(tick_service_drain(service, INT64_MIN, 0), -ETIMEDOUT);
    for (int i = 0; i < 100; i++) {
        CHECK_OK(tick_post(service, i % 2, count_firing, fired, NULL));
    }
    latch_open(&blocker->gate);
    CHECK_OK(tick_service_drain(service, INT64_MIN, -1));
    CHECK_EQ(*fired, 100);
}

SERVICE_TEST(drain, a_post_that_was_given_a_period_still_counts, .workers = 1) {
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    const struct probe *post = START(service, .flags = TICK_POSTED);
    CHECK_OK(tick_set_period(service, post->timer, HOUR));
    latch_open(&blocker->gate);
    CHECK_OK(tick_service_drain(service, 0, PATIENCE));
    CHECK_EQ(post->finished, 1);
}

SERVICE_TEST(drain, a_post_that_was_reset_counts_only_by_its_deadline, .workers = 1) {
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    CHECK_OK(tick_reset(service, START(service, .flags = TICK_POSTED)->timer, HOUR));
    latch_open(&blocker->gate);
    CHECK_OK(tick_service_drain(service, tick_now(service), PATIENCE));
}

SERVICE_TEST(drain, returns_once_what_it_waits_for_is_cancelled_or_moved_and_refuses_no_work,
             .workers = 1) {
    const struct probe *group = probe_group(service, NULL);
    const struct probe *probes[] = {START(service, .when = HOUR), START(service, .when = HOUR),
                                    START(service, .when = HOUR, .parent = group->timer)};
    struct task drainer;
    task_start(&drainer, drain_everything, service);
    fire_one(service, SOON);
    CHECK(tick_cancel(service, probes[0]->timer));
    CHECK_OK(tick_reset(service, probes[1]->timer, TICK_NEVER));
    CHECK(!drainer.done);
    CHECK(!tick_cancel(service, group->timer));
    CHECK_OK(task_join(&drainer));
    fire_one(service, 0);
}

RIG_TEST(drain, waits_for_the_release_of_a_large_group_that_fires, DEFAULT_DRIVER, ALL) {
    atomic_int *ends = NEW(atomic_int, 1);
    const struct probe *group = probe_group(service, NULL);
    start_many(service, CROWD,
               (tick_spec){never_fires, ends, count_end, .when = HOUR, .parent = group->timer}, 0);
    CHECK_OK(tick_reset(service, group->timer, 0));
    CHECK_OK(tick_service_drain(service, tick_now(service), PATIENCE));
    CHECK_EQ(*ends, CROWD);
    CHECK_EQ(group->released, 1);
}

/* ---- Work that makes work ---- */

/* Each leg hands on to the next in another way. */
struct relay {
    int legs;
    tick_ns until;
    tick_timer spare; /* Older than the rest, and so elsewhere in the service. */
    atomic_int run;
};

static void run_a_leg(void *arg, const tick_event *event) {
    struct relay *relay = arg;
    tick_service *service = event->service;
    const int leg = relay->run + 1;
    busy_wait(TICK_US(20));
    relay->run = leg;
    if (leg == relay->legs) {
        CHECK_OK(tick_at(service, relay->until + 1, never_fires, NULL, NULL));
        return;
    }
    switch (leg % 4) {
    case 0:
        CHECK_OK(tick_post(service, leg % 3, run_a_leg, relay, NULL));
        break;
    case 1:
        CHECK_OK(tick_after(service, TICK_US(50), run_a_leg, relay, NULL));
        break;
    case 2:
        CHECK_OK(tick_reset(service, event->timer, 0));
        break;
    default:
        CHECK_OK(tick_reset(service, relay->spare, 0));
    }
}

RIG_TEST(drain, what_its_callbacks_post_or_arm_for_until_or_earlier_counts_too, TICK_THREADS, ALL) {
    struct relay *relay = NEW(struct relay, 1);
    relay->legs = 40;
    relay->until = tick_deadline(service, HOUR);
    CHECK_OK(tick_schedule(service, &(tick_spec){run_a_leg, relay, .flags = TICK_DISARMED},
                           &relay->spare));
    start_many(service, CROWD, (tick_spec){never_fires, .when = 2 * HOUR}, 0);
    CHECK_OK(tick_post(service, 0, run_a_leg, relay, NULL));
    CHECK_OK(tick_service_drain(service, relay->until, PATIENCE));
    CHECK_EQ(relay->run, relay->legs);
}

/* ---- Repeating timers ---- */

RIG_TEST(drain, a_repeating_timer_counts_only_for_a_firing_that_is_already_due, DEFAULT_DRIVER,
         ALL) {
    const uint64_t paces[] = {0, TICK_FIXED_DELAY, TICK_CATCH_UP};
    const struct probe *far = START(service, .when = HOUR, .period = HOUR);
    for (size_t i = 0; i < COUNT(paces); i++) {
        const struct probe *due = START(service, .period = TICK_US(500), .flags = paces[i]);
        CHECK_OK(drain_everything(service));
        CHECK(due->finished >= 1);
        CHECK_OK(tick_cancel_wait(service, due->timer, PATIENCE, NULL));
    }
    CHECK_EQ(far->started, 0);
}

static void outlast_the_period(struct probe *probe) {
    (void)probe;
    busy_wait(TICK_US(100));
}

SERVICE_TEST(drain, returns_although_a_repeating_timer_is_always_running, .workers = 2) {
    const struct probe *probe =
        START(service, .period = 1, .arg = SCRIPT(.on_fire = outlast_the_period));
    AWAIT(probe->started);
    CHECK_OK(drain_everything(service));
    CHECK(probe->finished >= 1);
}

/* ---- Errors ---- */

static void fail_to_drain(struct probe *probe) {
    CHECK_EQ(drain_everything(probe->service), -EDEADLK);
}

RIG_TEST(drain, from_a_callback_or_a_release_it_does_not_wait, DEFAULT_DRIVER, ALL) {
    const struct probe *probe =
        START(service, .arg = SCRIPT(.on_fire = fail_to_drain, .on_release = fail_to_drain));
    CHECK_OK(drain_everything(service));
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
    CHECK(probe_cancel(START(service, .when = HOUR, .arg = SCRIPT(.on_release = fail_to_drain))));
}

TEST(drain, a_stop_before_or_during_it_is_reported) {
    for (int is_running = 0; is_running <= 1; is_running++) {
        tick_service *service = SERVICE(.workers = 1);
        struct probe *probe = START(service, .when = is_running ? 0 : HOUR, .arg = HELD);
        AWAIT(probe->started == is_running);
        struct task drainer;
        task_start(&drainer, drain_everything, service);
        os_sleep(A_WHILE / 4);
        CHECK_EQ(tick_service_stop(service, 0), is_running ? -ETIMEDOUT : 0);
        CHECK_EQ(task_join(&drainer), -ECANCELED);
        latch_open(&probe->gate);
        CHECK_OK(tick_service_stop(service, PATIENCE));
        CHECK_EQ(tick_service_drain(service, 0, 0), -ECANCELED);
        service_close(service);
    }
}
