/* What a few timers that outlast a spike keep of its memory. */
#include "tests/support/support.h"

enum { POSTS = SCALED(1000000), LANES = 1000 };

struct spike {
    atomic_int fired;
    int pause_at;
    struct latch resume;
};

static void count_or_pause(void *arg, const tick_event *event) {
    struct spike *spike = arg;
    (void)event;
    if (++spike->fired == spike->pause_at) {
        latch_wait(&spike->resume);
    }
}

/* A survivor keeps the pages of its slot and its options, and no others. The pause lets a trim end
 * shortly before the spike does, after which too few slots are freed to call for another. */
TEST(survivors, posts_in_one_blocked_lane_do_not_pin_the_jobs_of_the_others) {
    struct spike *spike = NEW(struct spike, 1);
    spike->pause_at = POSTS - POSTS / 50;
    tick_service *service = SERVICE(.workers = 2);
    struct probe *blockers[] = {START(service, .lane = 1, .flags = TICK_POSTED, .arg = HELD),
                                START(service, .flags = TICK_POSTED, .arg = HELD)};
    AWAIT(blockers[0]->started && blockers[1]->started);
    for (uint64_t i = 0; i < POSTS; i++) {
        CHECK_OK(tick_post(service, 1 + i % LANES, count_or_pause, spike, NULL));
    }
    latch_open(&blockers[1]->gate);
    AWAIT(spike->fired == spike->pause_at);
    AWAIT_STEADY(service_stats(service).memory_bytes, TICK_MS(600));
    latch_open(&spike->resume);
    AWAIT(spike->fired == POSTS - POSTS / LANES);
    AWAIT(service_stats(service).memory_bytes < (IS_SLOW ? 3 : 16) * MB);
    latch_open(&blockers[0]->gate);
    AWAIT(spike->fired == POSTS);
    service_close(service);
}
