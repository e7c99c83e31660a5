/* What a few timers that outlast a spike keep of its memory. */
#include "tests/support/support.h"

enum { POSTS = SCALED(1000000), LANES = 1000 };

/* A survivor keeps the pages of its slot and its options, and no others. */
TEST(survivors, posts_in_one_blocked_lane_do_not_pin_the_jobs_of_the_others) {
    atomic_int *fired = NEW(atomic_int, 1);
    tick_service *service = SERVICE(.workers = 2);
    struct probe *blockers[] = {START(service, .lane = 1, .flags = TICK_POSTED, .arg = HELD),
                                START(service, .flags = TICK_POSTED, .arg = HELD)};
    AWAIT(blockers[0]->started && blockers[1]->started);
    for (uint64_t i = 0; i < POSTS; i++) {
        CHECK_OK(tick_post(service, 1 + i % LANES, count_firing, fired, NULL));
    }
    latch_open(&blockers[1]->gate);
    AWAIT(*fired == POSTS - POSTS / LANES);
    AWAIT(service_stats(service).memory_bytes < (SANITIZED ? 3 : 16) * MB);
    latch_open(&blockers[0]->gate);
    AWAIT(*fired == POSTS);
    service_close(service);
}
