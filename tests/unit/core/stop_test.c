/* A stop or a destroy that lands inside another call, at a point that the test picks. */
#include "tests/unit/parts.h"
#include "timer/dispatch/fire.h"

/* The first step of a stop. The sweep comes when the service is destroyed. */
static int64_t stop_when_read(void *context) {
    tick_service *service = context;
    service->core.state = CORE_STOPPED;
    return service->driver.manual.now;
}

MANUAL_TEST(stop, that_begins_inside_a_claim_prevents_the_callback) {
    const struct probe *probe = START(service, .when = 0);
    gather(service);
    queues_lock(&service->core.queues, PASS_BUDGET);
    queue_take_locked(queue_of(service), (struct entry){.deadline = TIME_NEVER}, 1);
    queues_unlock(&service->core.queues);
    CHECK_EQ(queue_of(service)->due_count, 1);
    service->core.driver.now = stop_when_read;
    service->core.driver.now_context = service;
    CHECK_EQ(fire_turn(&service->core, queue_of(service)->due, &(struct items){.count = 1}, 0), 0);
    CHECK_OK(tick_service_stop(service, 0));
    CHECK_ENDED(probe, TICK_END_STOPPED, 0);
}

static int start_one(void *service) {
    return tick_after(service, 1, never_fires, NULL, NULL);
}

/* The starter is held up at the table's lock, past its first look at the service. */
SERVICE_TEST(stop, that_ends_inside_a_start_refuses_it, .driver = TICK_DRIVER_MANUAL,
             .max_timers = 1) {
    struct task starter;
    mutex_lock(&service->core.table.lock);
    task_start(&starter, start_one, service);
    AWAIT(service->core.timer_cap.admitted == 1);
    CHECK_OK(tick_service_stop(service, 0));
    mutex_unlock(&service->core.table.lock);
    CHECK_EQ(task_join(&starter), -ECANCELED);
    CHECK_EQ(service->core.timer_cap.admitted, 0);
    CHECK_EQ(service_stats(service).live, 0);
}

static int destroy(void *service) {
    return tick_service_destroy(service);
}

static int poll_all(void *service) {
    return tick_poll(service, 0);
}

static struct latch in_set, leave_set;
static bool holds_set;

static tick_ns clock_at_one(void *context) {
    (void)context;
    return 1;
}

static void held_set(void *context, tick_ns deadline) {
    (void)context;
    (void)deadline;
    if (holds_set) {
        latch_open(&in_set);
        latch_wait(&leave_set);
    }
}

TEST(destroy, waits_for_the_poll_whose_timer_has_fired) {
    tick_service *service =
        SERVICE(.driver = TICK_DRIVER_ALARM, .alarm = {clock_at_one, held_set, NULL});
    struct task poller;
    struct task destroyer;
    CHECK_OK(tick_after(service, 0, do_nothing, NULL, NULL));
    holds_set = true;
    task_start(&poller, poll_all, service);
    latch_wait(&in_set);
    task_start(&destroyer, destroy, service);
    os_sleep(A_WHILE);
    CHECK(!destroyer.done);
    latch_open(&leave_set);
    CHECK_EQ(task_join(&poller), 1);
    CHECK_OK(task_join(&destroyer));
}

SERVICE_TEST(stop, ends_the_spinning_for_a_deadline, .workers = 1, .spin = 2 * HOUR) {
    CHECK_OK(tick_after(service, HOUR, never_fires, NULL, NULL));
    AWAIT(service->core.executor.workers.idle[PRIORITY_ORDINARY].expecting);
    CHECK_OK(tick_service_stop(service, TICK_NEVER));
    AWAIT(!service->core.executor.workers.idle[PRIORITY_ORDINARY].expecting);
}

static int drain_for_ever(void *service) {
    return tick_service_drain(service, TICK_NEVER, PATIENCE);
}

static void wait_at_the_gate(void *gate, const tick_event *event) {
    (void)event;
    latch_wait(gate);
}

static void post_a_held_one(struct probe *probe) {
    CHECK_OK(tick_post(probe->service, 1, wait_at_the_gate, probe->script.context, NULL));
}

/* The later work lies ahead of the drain in the table, and cannot finish before the drain does. */
SERVICE_TEST(drain, does_not_wait_for_what_other_threads_or_their_callbacks_add, .workers = 3) {
    struct latch gate = {0};
    struct task drainer;
    struct probe *earlier = START(service, .flags = TICK_POSTED, .arg = HELD);
    const struct probe *idle = START(service, .lane = 1, .flags = TICK_DISARMED);
    task_start(&drainer, drain_for_ever, service);
    AWAIT(core_is(&service->core, CORE_DRAINING));
    const struct probe *later = START(service, .flags = TICK_POSTED,
                                      .arg = SCRIPT(.on_fire = post_a_held_one, .context = &gate));
    AWAIT(later->finished);
    start_many(service, 1000, (tick_spec){do_nothing, .lane = 1, .flags = TICK_POSTED}, 0);
    START(service, .when = HOUR);
    CHECK_OK(tick_reset(service, idle->timer, HOUR));
    const struct probe *group = probe_group(service, NULL);
    struct probe *child = START(service, .parent = group->timer, .arg = HELD);
    AWAIT(child->started);
    tick_cancel(service, group->timer);
    latch_open(&earlier->gate);
    CHECK_OK(task_join(&drainer));
    CHECK(earlier->finished);
    latch_open(&child->gate);
    latch_open(&gate);
    CHECK_OK(tick_service_stop(service, PATIENCE));
}

static void trigger_and_cancel(struct probe *probe) {
    const struct probe *other = *(const struct probe **)probe->script.context;
    CHECK_OK(tick_trigger(probe->service, other->timer));
    tick_cancel(probe->service, other->timer);
}

SERVICE_TEST(drain, waits_for_the_release_of_a_later_timer_that_its_work_has_armed, .workers = 2) {
    struct probe *later = NULL;
    struct task drainer;
    struct probe *earlier =
        START(service, .flags = TICK_POSTED,
              .arg = SCRIPT(.hold = true, .on_fire = trigger_and_cancel, .context = &later));
    task_start(&drainer, drain_for_ever, service);
    AWAIT(core_is(&service->core, CORE_DRAINING));
    later = START(service, .flags = TICK_REUSABLE, .arg = HELD);
    AWAIT(later->started);
    latch_open(&earlier->gate);
    AWAIT(earlier->released);
    os_sleep(A_WHILE);
    CHECK(!drainer.done);
    latch_open(&later->gate);
    CHECK_OK(task_join(&drainer));
    CHECK(later->released);
}
