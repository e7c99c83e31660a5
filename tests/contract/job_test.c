/* tick_job_lane and tick_job_is_urgent: what a host's executor is told, and that it holds. */
#include "tests/support/support.h"

/* What the host has learnt of the job that it is running. */
struct label {
    uint64_t lane;
    bool urgent;
};

static _Thread_local struct label current;

static bool run_labelled(struct host_pool *pool) {
    const void *job = host_pool_next(pool);
    if (job) {
        current = (struct label){tick_job_lane(job), tick_job_is_urgent(job)};
    }
    return job && host_pool_run_one(pool);
}

TEST(job, tells_the_lane_and_the_urgency_of_its_timer) {
    const uint64_t lanes[] = {0, 1, UINT64_C(1) << 32, UINT64_MAX};
    const uint64_t flags[] = {
        0, TICK_URGENT, TICK_POSTED, TICK_POSTED | TICK_URGENT, TICK_WALL_CLOCK, TICK_GROUP};
    struct host_pool pool = {0};
    tick_service *service = MANUAL_SERVICE(.executor = host_pool_hooks(&pool));
    for (size_t i = 0; i < COUNT(lanes) * COUNT(flags); i++) {
        test_case("case %d", (int)i);
        const tick_spec spec = {.lane = lanes[i % COUNT(lanes)], .flags = flags[i / COUNT(lanes)]};
        const struct probe *probe = probe_start(service, spec);
        CHECK_EQ(tick_poll(service, 0), 1);
        CHECK(run_labelled(&pool));
        CHECK_EQ(current.lane, spec.lane);
        CHECK_EQ(current.urgent, (spec.flags & TICK_URGENT) != 0);
        CHECK_ENDED(probe, TICK_END_FIRED, 1);
    }
    service_close(service);
}

TEST(job, keeps_its_answers_after_its_timer_is_cancelled_and_replaced) {
    struct host_pool pool = {0};
    tick_service *service = MANUAL_SERVICE(.executor = host_pool_hooks(&pool));
    const struct probe *probe = START(service, .lane = 7, .flags = TICK_URGENT);
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK(tick_cancel(service, probe->timer));
    START(service, .when = HOUR, .lane = 8);
    CHECK(run_labelled(&pool));
    CHECK(current.lane == 7 && current.urgent);
    service_close(service);
}

static void check_the_label(void *arg, const tick_event *event) {
    const struct label *own = arg;
    (void)event;
    CHECK_EQ(current.lane, own->lane);
    CHECK(own->urgent || !current.urgent);
}

static void start_labelled(tick_service *service, uint64_t *random) {
    struct label *label = NEW(struct label, 1);
    *label = (struct label){(uint64_t)random_below(random, 4), random_one_in(random, 4)};
    const tick_spec spec = {check_the_label, label, .lane = label->lane,
                            .flags = (label->urgent ? TICK_URGENT : 0) |
                                     (random_one_in(random, 4) ? TICK_POSTED : 0)};
    CHECK_OK(tick_schedule(service, &spec, NULL));
}

static void submit_and_run(void *context, void (*run)(void *job), void *job) {
    (void)context;
    const struct label outer = current;
    current = (struct label){tick_job_lane(job), tick_job_is_urgent(job)};
    run(job);
    current = outer;
}

TEST(job, runs_only_callbacks_of_its_lane_and_if_urgent_only_urgent_ones) {
    uint64_t random = SEED();
    for (int is_inline = 0; is_inline <= 1; is_inline++) {
        struct host_pool pool = {0};
        tick_service *service =
            MANUAL_SERVICE(.executor = is_inline ? (tick_executor){.submit = submit_and_run}
                                                 : host_pool_hooks(&pool));
        for (int i = 0; i < CROWD; i++) {
            start_labelled(service, &random);
            CHECK(!random_one_in(&random, 20) || tick_poll(service, 0) > 0);
            if (random_one_in(&random, 10)) {
                run_labelled(&pool);
            }
        }
        while (tick_poll(service, 0) > 0 || run_labelled(&pool)) {
        }
        CHECK_EQ(service_stats(service).fired, CROWD);
        service_close(service);
    }
}
