/* TICK_DRIVER_POLL in a real epoll loop, level- and edge-triggered. */
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "tests/support/support.h"

struct loop {
    tick_service *service;
    int epoll;
};

static bool is_signalled(const struct loop *loop, tick_ns timeout) {
    struct epoll_event event;
    const int ready = epoll_wait(loop->epoll, &event, 1, (int)(timeout / TICK_MS(1)));
    CHECK(ready >= 0);
    return ready == 1;
}

/* Returns what tick_poll does. Nothing but the descriptor ends the wait. */
static int turn(const struct loop *loop, size_t limit) {
    CHECK(is_signalled(loop, PATIENCE));
    const int handed_out = tick_poll(loop->service, limit);
    CHECK_BETWEEN(handed_out, 0, limit ? limit : INT32_MAX);
    return handed_out;
}

static void in_each_mode(int workers, void (*scenario)(const struct loop *loop)) {
    for (int edge = 0; edge <= 1; edge++) {
        test_case(edge ? "edge-triggered" : "level-triggered");
        const struct loop loop = {SERVICE(.driver = TICK_DRIVER_POLL, .workers = workers),
                                  epoll_create1(EPOLL_CLOEXEC)};
        struct epoll_event interest = {.events = EPOLLIN | (edge ? EPOLLET : 0)};
        CHECK_OK(epoll_ctl(loop.epoll, EPOLL_CTL_ADD, tick_fd(loop.service), &interest));
        scenario(&loop);
        service_close(loop.service);
        CHECK_OK(close(loop.epoll));
    }
}

#define LOOP_TEST(name, workers)                                                                   \
    static void name(const struct loop *loop);                                                     \
    TEST(epoll, name) {                                                                            \
        in_each_mode(workers, name);                                                               \
    }                                                                                              \
    static void name(const struct loop *loop)

LOOP_TEST(timers_fire_on_the_loop_and_then_the_descriptor_is_quiet, 0) {
    CHECK(!is_signalled(loop, 0));
    START(loop->service, .when = HOUR);
    const struct probe *early = START(loop->service, .when = TICK_MS(1));
    const struct probe *late = START(loop->service, .when = TICK_MS(3));
    while (!late->released) {
        turn(loop, 0);
    }
    CHECK_ENDED(early, TICK_END_FIRED, 1);
    CHECK_EQ(late->firings[0].thread, thread_number());
    CHECK(!is_signalled(loop, A_WHILE));
}

LOOP_TEST(a_poll_that_leaves_work_signals_afresh, 0) {
    start_many(loop->service, 100, (tick_spec){.callback = do_nothing}, 0);
    for (int left = 100; left > 0;) {
        left -= turn(loop, 3);
    }
    CHECK_EQ(tick_pending_count(loop->service), 0);
}

LOOP_TEST(a_timer_that_rearms_itself_signals_afresh, 0) {
    const struct probe *probe = START(loop->service, .arg = SCRIPT(.on_fire = probe_rearm));
    while (probe->finished < 100) {
        CHECK_BETWEEN(turn(loop, 0), 0, 1);
    }
}

LOOP_TEST(an_early_poll_does_not_lose_the_deadline, 0) {
    const struct probe *probe = START(loop->service, .when = TICK_MS(5));
    CHECK(tick_poll(loop->service, 0) >= 0);
    while (!probe->released) {
        turn(loop, 0);
    }
}

static int reset_after_a_pause(void *arg) {
    const struct probe *probe = arg;
    os_sleep(TICK_MS(2));
    return tick_reset(probe->service, probe->timer, 0);
}

LOOP_TEST(another_thread_wakes_a_loop_that_waits, 0) {
    struct probe *probe = START(loop->service, .when = HOUR);
    struct task other;
    task_start(&other, reset_after_a_pause, probe);
    while (!probe->released) {
        turn(loop, 0);
    }
    CHECK_OK(task_join(&other));
}

static int take_a_turn(void *loop) {
    return turn(loop, 0);
}

LOOP_TEST(the_descriptor_is_quiet_while_a_second_poll_would_be_refused, 0) {
    struct probe *slow = START(loop->service, .arg = HELD);
    struct task first;
    task_start(&first, take_a_turn, (void *)loop);
    AWAIT(slow->started);
    const struct probe *later = START(loop->service, .when = 0);
    CHECK_EQ(tick_poll(loop->service, 0), -EBUSY);
    CHECK(!is_signalled(loop, A_WHILE));
    latch_open(&slow->gate);
    CHECK_EQ(task_join(&first), 1);
    CHECK_EQ(turn(loop, 0), 1);
    CHECK_ENDED(later, TICK_END_FIRED, 1);
}

LOOP_TEST(a_repeat_that_ran_on_a_worker_wakes_the_loop, 2) {
    const struct probe *probe =
        START(loop->service, .period = TICK_US(200), .flags = TICK_FIXED_DELAY);
    while (probe->finished < 20) {
        turn(loop, 0);
    }
}

TEST(epoll, the_descriptor_is_closed_by_exec_and_by_destroy) {
    tick_service *service = SERVICE(.driver = TICK_DRIVER_POLL);
    const int descriptor = tick_fd(service);
    CHECK_EQ(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
    service_close(service);
    CHECK_EQ(fcntl(descriptor, F_GETFD), -1);
}
