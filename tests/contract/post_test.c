/* tick_post and TICK_POSTED. */
#define EVERY_KIND
#include "tests/support/support.h"

#define POST(service, ...) START(service, .flags = TICK_POSTED, __VA_ARGS__)

RIG_TEST(post, runs_once_with_the_time_of_the_call_as_its_deadline_and_never_inside_it, ALL, ALL) {
    for (uint64_t lane = 0; lane <= 1; lane++) {
        const tick_ns before = tick_now(service);
        const struct probe *probe = POST(service, .lane = lane);
        const tick_ns after = tick_now(service);
        AWAIT(probe_ended(probe));
        CHECK_ENDED(probe, TICK_END_FIRED, 1);
        CHECK_BETWEEN(probe->firings[0].deadline, before, after);
        CHECK(probe->firings[0].thread != thread_number());
        CHECK(probe->firings[0].current);
    }
}

struct chain {
    tick_timer timer;
    uint64_t lane;
    int left; /* Plain: the service alone orders the links. */
    atomic_bool done;
};

static void post_the_next(void *arg, const tick_event *event) {
    static _Thread_local bool is_posting;
    struct chain *chain = arg;
    CHECK(!is_posting);
    CHECK_EQ(event->timer.id, chain->timer.id);
    if (--chain->left == 0) {
        chain->done = true;
        return;
    }
    is_posting = true;
    CHECK_OK(tick_post(event->service, chain->lane, post_the_next, chain, &chain->timer));
    is_posting = false;
}

RIG_TEST(post, each_of_a_chain_sees_its_handle_and_what_the_last_one_wrote, ALL, ALL) {
    for (uint64_t lane = 0; lane <= 1; lane++) {
        struct chain *chain = NEW(struct chain, 1);
        chain->lane = lane;
        chain->left = 5;
        CHECK_OK(tick_post(service, lane, post_the_next, chain, &chain->timer));
        AWAIT(chain->done);
    }
}

TEST(post, goes_to_the_services_own_pool_with_no_poll) {
    for (int driver = TICK_DRIVER_POLL; driver <= TICK_DRIVER_ALARM; driver++) {
        for (int workers = 1; workers <= 2 && driver_exists(driver); workers++) {
            tick_service *service = SERVICE(.driver = driver, .workers = workers,
                                            .alarm = host_alarm_hooks(NEW(struct host_alarm, 1)));
            const struct probe *timer = START(service, .when = 0);
            const struct probe *posts[] = {POST(service, .lane = 0), POST(service, .lane = 1),
                                           START(service, .flags = TICK_POSTED | TICK_URGENT)};
            AWAIT(probe_ended(posts[0]) && probe_ended(posts[1]) && probe_ended(posts[2]));
            CHECK_EQ(timer->started, 0);
            service_close(service);
        }
    }
}

SERVICE_TEST(post, does_not_need_the_tick_thread, .workers = 1) {
    struct probe *direct = START(service, .flags = TICK_DIRECT, .arg = HELD);
    AWAIT(direct->started);
    const struct probe *probe = POST(service, .lane = 0);
    AWAIT(probe_ended(probe));
    CHECK_EQ(direct->finished, 0);
    latch_open(&direct->gate);
}

TEST(post, with_no_pool_of_its_own_or_a_manual_clock_it_is_a_delay_of_0) {
    const tick_alarm alarm = host_alarm_hooks(NEW(struct host_alarm, 1));
    const tick_config configs[] = {
        {.driver = TICK_DRIVER_MANUAL},
        {.driver = TICK_DRIVER_MANUAL, .workers = 1},
        {.driver = TICK_DRIVER_ALARM, .alarm = alarm},
        {.driver = TICK_DRIVER_ALARM, .alarm = alarm, .executor = host_inline_executor()},
    };
    for (size_t i = 0; i < COUNT(configs); i++) {
        test_case("config %d", (int)i);
        tick_service *service = service_open(configs[i]);
        const struct probe *probes[] = {START(service, .when = 0), POST(service, .lane = 0),
                                        START(service, .when = 0)};
        os_sleep(TICK_MS(2));
        CHECK_EQ(probe_deadline(probes[1]), 0);
        CHECK(tick_next_deadline(service) <= 0);
        CHECK_EQ(tick_poll(service, 0), 3);
        AWAIT(probe_ended(probes[2]));
        CHECK_BETWEEN(probes[1]->firings[0].order, probes[0]->firings[0].order,
                      probes[2]->firings[0].order);
        service_close(service);
    }
}

/* ---- Order ---- */

enum { POSTERS = 3, LANES = 2, POSTS = 100 };

struct shared_lane {
    atomic_bool busy;
    int next[POSTERS]; /* Plain: the lane orders it. */
};

struct ticket {
    struct office *office;
    int poster, number;
};

struct office {
    tick_service *service;
    struct shared_lane lanes[LANES];
    struct ticket tickets[POSTERS][POSTS];
    atomic_int posters, served;
};

static void serve(void *arg, const tick_event *event) {
    const struct ticket *ticket = arg;
    struct shared_lane *lane = &ticket->office->lanes[ticket->number % LANES];
    (void)event;
    CHECK(!atomic_exchange_explicit(&lane->busy, true, memory_order_relaxed));
    CHECK_EQ(lane->next[ticket->poster]++, ticket->number / LANES);
    atomic_store_explicit(&lane->busy, false, memory_order_relaxed);
    atomic_fetch_add_explicit(&ticket->office->served, 1, memory_order_relaxed);
}

static int post_tickets(void *arg) {
    struct office *office = arg;
    const int poster = office->posters++;
    for (int i = 0; i < POSTS; i++) {
        struct ticket *ticket = &office->tickets[poster][i];
        *ticket = (struct ticket){office, poster, i};
        CHECK_OK(tick_post(office->service, 1 + i % LANES, serve, ticket, NULL));
    }
    return 0;
}

RIG_TEST(post, each_threads_posts_to_a_lane_run_in_order_and_one_at_a_time, ALL, ALL) {
    struct office *office = NEW(struct office, 1);
    office->service = service;
    run_on_threads(POSTERS, post_tickets, office);
    AWAIT(office->served == POSTERS * POSTS);
}

TEST(post, urgent_ones_go_first_in_their_lane) {
    const int order[] = {1, 3, 5, 0, 2, 4};
    FOR_EACH_RIG() {
        if (venue >= VENUE_HOST_POOL || (driver == TICK_DRIVER_MANUAL && (POOLS & ONLY(venue)))) {
            continue; /* There a post is a timer, which may be handed out before the next is due. */
        }
        struct rig rig;
        rig_open(&rig, (tick_config){.driver = driver}, venue);
        struct probe *running = POST(rig.service, .lane = 1, .arg = HELD);
        AWAIT(running->started);
        const struct probe *posts[COUNT(order)];
        for (size_t i = 0; i < COUNT(posts); i++) {
            posts[i] =
                START(rig.service, .lane = 1, .flags = TICK_POSTED | (i % 2 ? TICK_URGENT : 0));
        }
        latch_open(&running->gate);
        AWAIT(probe_ended(posts[4]) && probe_ended(posts[5]));
        for (size_t i = 1; i < COUNT(order); i++) {
            CHECK(posts[order[i - 1]]->firings[0].order < posts[order[i]]->firings[0].order);
        }
        rig_close(&rig);
    }
}

TEST(post, urgent_ones_go_first_on_a_pool_under_a_manual_clock) {
    for (int workers = 1; workers <= 2; workers++) {
        tick_service *service = MANUAL_SERVICE(.workers = workers);
        REPEAT_FOR(A_WHILE / 4) {
            const struct probe *ordinary = POST(service, .lane = 1);
            START(service, .lane = 1, .flags = TICK_POSTED | TICK_URGENT);
            const struct probe *urgent =
                START(service, .lane = 1, .flags = TICK_POSTED | TICK_URGENT);
            CHECK_EQ(tick_advance(service, 0), 3);
            CHECK(urgent->firings[0].order < ordinary->firings[0].order);
        }
        service_close(service);
    }
}

/* ---- As a timer ---- */

static struct probe *block_the_worker(tick_service *service) {
    struct probe *blocker = POST(service, .arg = HELD);
    AWAIT(blocker->started);
    return blocker;
}

SERVICE_TEST(post, is_pending_until_it_starts_and_can_be_cancelled_or_disarmed, .workers = 1) {
    struct probe *blocker = block_the_worker(service);
    for (int i = 0; i < 4; i++) {
        const struct probe *probe = POST(service, .lane = i / 2);
        CHECK(probe_deadline(probe) != NOT_PENDING);
        CHECK_EQ(tick_pending_count(service), 1);
        CHECK((i % 2 ? tick_disarm : tick_cancel)(service, probe->timer));
        CHECK_ENDED(probe, TICK_END_CANCELLED, 0);
    }
    /* It may take the place of one of those, whose turn comes first. */
    const struct probe *far = START(service, .when = HOUR);
    latch_open(&blocker->gate);
    fire_one(service, 0);
    CHECK_EQ(far->started, 0);
    AWAIT(service_stats(service).fired == 2 && service_stats(service).backlog == 0);
}

SERVICE_TEST(post, counts_toward_max_timers, .workers = 1, .max_timers = 2) {
    struct probe *blocker = block_the_worker(service);
    const struct probe *queued = POST(service, .lane = 0);
    CHECK_EQ(tick_post(service, 0, never_fires, NULL, NULL), -EAGAIN);
    CHECK_EQ(service_stats(service).refused, 1);
    CHECK(tick_cancel(service, queued->timer));
    const struct probe *next = POST(service, .lane = 0);
    latch_open(&blocker->gate);
    AWAIT(probe_ended(next));
}

TEST(post, once_reset_it_is_an_ordinary_timer) {
    for (uint64_t lane = 0; lane <= 1; lane++) {
        struct host_alarm alarm = {.now = 100};
        tick_service *service = ALARM_SERVICE(&alarm, .workers = 1);
        struct probe *blocker = block_the_worker(service);
        const tick_ns deadlines[] = {50, 100, 150};
        const struct probe *probes[COUNT(deadlines)];
        for (size_t i = 0; i < COUNT(deadlines); i++) {
            probes[i] = POST(service, .lane = lane);
            CHECK_EQ(tick_reset_at(service, probes[i]->timer, 100, TICK_IF_LATER), -EALREADY);
            CHECK_OK(tick_reset_at(service, probes[i]->timer, deadlines[i], TICK_IF_PENDING));
        }
        const struct probe *kept = POST(service, .lane = lane);
        CHECK_EQ(tick_reset_at(service, kept->timer, 100, TICK_IF_EARLIER), -EALREADY);
        latch_open(&blocker->gate);
        AWAIT(probe_ended(kept));
        CHECK_EQ(tick_pending_count(service), COUNT(deadlines));
        CHECK(alarm.setting <= 100);
        CHECK_EQ(tick_poll(service, 0), 2);
        alarm.now = 150;
        CHECK_EQ(tick_poll(service, 0), 1);
        AWAIT(probe_ended(probes[2]));
        for (size_t i = 0; i < COUNT(deadlines); i++) {
            CHECK_FIRED(probes[i], deadlines[i]);
        }
        service_close(service);
    }
}

static void repeat_twice(struct probe *probe) {
    CHECK_OK(tick_set_period(probe->service, probe->timer, probe->started == 1 ? TICK_US(100) : 0));
    CHECK(probe->started > 1 || tick_reset(probe->service, probe->timer, TICK_US(100)) == 0);
}

RIG_TEST(post, may_rearm_itself_and_take_a_period, ALL, ONLY(VENUE_WORKERS)) {
    const struct probe *probe = POST(service, .arg = SCRIPT(.on_fire = repeat_twice));
    AWAIT(probe_ended(probe));
    CHECK_ENDED(probe, TICK_END_FIRED, 3);
}

SERVICE_TEST(post, a_stop_drops_it_and_refuses_more, .workers = 1) {
    struct probe *blocker = block_the_worker(service);
    const struct probe *queued = POST(service, .lane = 1);
    CHECK_OK(tick_post(service, 0, never_fires, NULL, NULL));
    CHECK_EQ(tick_service_stop(service, 0), -ETIMEDOUT);
    CHECK_ENDED(queued, TICK_END_STOPPED, 0);
    CHECK_EQ(tick_post(service, 0, never_fires, NULL, NULL), -ECANCELED);
    latch_open(&blocker->gate);
    CHECK_OK(tick_service_stop(service, PATIENCE));
    CHECK_EQ(service_stats(service).fired, 1);
}
