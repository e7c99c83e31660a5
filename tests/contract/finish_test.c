/* tick_service_finish, the destroy that uses it, and tick_service_is_stopped. */
#include "tests/support/support.h"

enum { POSTS = SCALED(20000) };

static int finish(void *service) {
    return tick_service_finish(service, PATIENCE);
}

/* Until the gate opens, the posts of lane 1 cannot start. */
static struct probe *hold_the_lane(tick_service *service) {
    struct probe *held = START(service, .lane = 1, .flags = TICK_POSTED, .arg = HELD);
    AWAIT(held->started);
    return held;
}

struct numbered {
    atomic_int *count;
    int number;
};

static void check_place(void *arg, const tick_event *event) {
    const struct numbered *post = arg;
    CHECK(tick_service_is_stopped(event->service));
    CHECK_EQ((*post->count)++, post->number);
}

RIG_TEST(finish, runs_every_accepted_post_in_order_and_ends_the_timers_first, TICK_THREADS, ALL) {
    atomic_int in_lane = 0;
    atomic_int free_of_lanes = 0;
    struct numbered *posts = NEW(struct numbered, POSTS);
    struct probe *held = hold_the_lane(service);
    const struct probe *timer = START(service, .lane = 1);
    for (int i = 0; i < POSTS; i++) {
        posts[i] = (struct numbered){&in_lane, i};
        CHECK_OK(tick_post(service, 1, check_place, &posts[i], NULL));
        CHECK_OK(tick_post(service, 0, count_firing, &free_of_lanes, NULL));
    }
    CHECK(!tick_service_is_stopped(service));
    CHECK_EQ(tick_service_finish(service, 0), -ETIMEDOUT);
    CHECK(tick_service_is_stopped(service));
    CHECK_ENDED(timer, TICK_END_STOPPED, 0);
    latch_open(&held->gate);
    CHECK_OK(finish(service));
    CHECK_EQ(in_lane, POSTS);
    CHECK_EQ(free_of_lanes, POSTS);
    CHECK_EQ(service_stats(service).live, 0);
}

RIG_TEST(finish, leaves_a_post_pending_but_refuses_to_rearm_it, TICK_THREADS, ALL) {
    struct probe *held = hold_the_lane(service);
    const struct probe *kept = START(service, .lane = 1, .flags = TICK_POSTED);
    const struct probe *cancelled = START(service, .lane = 1, .flags = TICK_POSTED);
    tick_info info;
    CHECK_EQ(tick_service_finish(service, 0), -ETIMEDOUT);
    CHECK(tick_is_pending(service, kept->timer, NULL));
    CHECK_OK(tick_inspect(service, kept->timer, &info));
    CHECK_EQ(tick_reset(service, kept->timer, HOUR), -ECANCELED);
    CHECK_EQ(tick_trigger(service, kept->timer), -ECANCELED);
    CHECK_EQ(tick_post(service, 0, never_fires, NULL, NULL), -ECANCELED);
    CHECK(tick_cancel(service, cancelled->timer));
    latch_open(&held->gate);
    CHECK_OK(finish(service));
    CHECK_ENDED(kept, TICK_END_FIRED, 1);
    CHECK_ENDED(cancelled, TICK_END_CANCELLED, 0);
}

RIG_TEST(finish, ends_a_post_with_its_group_a_reset_post_and_a_trigger, TICK_THREADS, ALL) {
    struct probe *held = hold_the_lane(service);
    const struct probe *group = probe_group(service, NULL);
    const struct probe *ended[] = {
        START(service, .lane = 1, .flags = TICK_POSTED, .parent = group->timer),
        START(service, .lane = 1, .flags = TICK_POSTED),
        START(service, .lane = 1, .flags = TICK_DISARMED)};
    CHECK_OK(tick_reset(service, ended[1]->timer, 0));
    CHECK_OK(tick_trigger(service, ended[2]->timer));
    CHECK_EQ(tick_service_finish(service, 0), -ETIMEDOUT);
    for (size_t i = 0; i < COUNT(ended); i++) {
        CHECK_ENDED(ended[i], TICK_END_STOPPED, 0);
    }
    latch_open(&held->gate);
    CHECK_OK(finish(service));
}

RIG_TEST(finish, gives_way_to_a_later_stop, TICK_THREADS, ALL) {
    struct probe *held = hold_the_lane(service);
    const struct probe *post = START(service, .lane = 1, .flags = TICK_POSTED);
    struct task finisher;
    task_start(&finisher, finish, service);
    AWAIT(tick_service_is_stopped(service));
    CHECK_EQ(tick_service_stop(service, 0), -ETIMEDOUT);
    AWAIT(post->released);
    CHECK_ENDED(post, TICK_END_STOPPED, 0);
    latch_open(&held->gate);
    CHECK_OK(task_join(&finisher));
}

static void post_again(void *accepted, const tick_event *event) {
    const int error = tick_post(event->service, 0, post_again, accepted, NULL);
    CHECK(error == 0 || error == -ECANCELED);
    *(atomic_int *)accepted += error == 0;
}

RIG_TEST(finish, ends_a_chain_of_posts_and_loses_none_of_it, TICK_THREADS, ALL) {
    atomic_int accepted = 1;
    CHECK_OK(tick_post(service, 0, post_again, &accepted, NULL));
    AWAIT(accepted > 100);
    CHECK_OK(finish(service));
    CHECK_EQ(service_stats(service).fired, accepted);
}

static void finish_from_inside(struct probe *probe) {
    CHECK_EQ(finish(probe->service), -EDEADLK);
}

RIG_TEST(finish, from_a_callback_lets_the_posts_go_on, TICK_THREADS, ALL) {
    struct probe *first = START(service, .lane = 1, .flags = TICK_POSTED,
                                .arg = SCRIPT(.hold = true, .on_fire = finish_from_inside));
    const struct probe *second = START(service, .lane = 1, .flags = TICK_POSTED);
    latch_open(&first->gate);
    AWAIT(second->released);
    CHECK_ENDED(second, TICK_END_FIRED, 1);
}

TEST(finish, with_no_tick_thread_is_a_plain_stop) {
    struct host_alarm alarm = {0};
    tick_service *service = ALARM_SERVICE(&alarm);
    const struct probe *post = START(service, .flags = TICK_POSTED);
    CHECK_OK(tick_service_finish(service, 0));
    CHECK_ENDED(post, TICK_END_STOPPED, 0);
    service_close(service);
    CHECK_EQ(tick_service_finish(NULL, 0), -EINVAL);
    CHECK(!tick_service_is_stopped(NULL));
}

TEST(destroy, runs_the_accepted_posts) {
    const int pools[] = {TICK_NO_WORKERS, 1, 3};
    for (size_t i = 0; i < COUNT(pools); i++) {
        atomic_int count = 0;
        tick_service *service = SERVICE(.workers = pools[i]);
        for (int post = 0; post < POSTS; post++) {
            CHECK_OK(tick_post(service, (uint64_t)post % 3, count_firing, &count, NULL));
        }
        CHECK_OK(tick_service_destroy(service));
        CHECK_EQ(count, POSTS);
    }
}
