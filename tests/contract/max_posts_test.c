/* config.max_posts. */
#define EVERY_KIND
#include "tests/support/support.h"

static int post(tick_service *service, tick_timer *timer) {
    return tick_post(service, 0, do_nothing, NULL, timer);
}

SERVICE_TEST(max_posts, is_apart_from_max_timers, .driver = TICK_DRIVER_MANUAL, .max_posts = 2,
             .max_timers = 1) {
    CHECK_OK(post(service, NULL));
    CHECK_OK(post(service, NULL));
    CHECK_EQ(post(service, NULL), -EAGAIN);
    CHECK_OK(tick_after(service, HOUR, never_fires, NULL, NULL));
    CHECK_EQ(tick_after(service, HOUR, never_fires, NULL, NULL), -EAGAIN);
    CHECK_EQ(service_stats(service).refused, 2);
    CHECK_EQ(tick_advance(service, 0), 2);
    CHECK_EQ(tick_after(service, HOUR, never_fires, NULL, NULL), -EAGAIN);
    CHECK_OK(post(service, NULL));
}

SERVICE_TEST(max_posts, gets_its_room_back_however_a_post_ends, .driver = TICK_DRIVER_MANUAL,
             .max_posts = 1) {
    for (int way = 0; way < 6; way++) {
        test_case("way %d", way);
        const struct probe *group = probe_group(service, NULL);
        const struct probe *probe = START(service, .flags = TICK_POSTED,
                                          .parent = way == 5 ? group->timer : (tick_timer){0});
        if (way % 2 == 1) {
            CHECK_OK(tick_reset(service, probe->timer, 1));
        }
        CHECK_EQ(post(service, NULL), -EAGAIN);
        if (way < 2) {
            CHECK_EQ(tick_advance(service, 1), 1);
        } else if (way == 4) {
            CHECK(tick_disarm(service, probe->timer));
        } else {
            tick_cancel(service, way == 5 ? group->timer : probe->timer);
        }
    }
    const tick_spec orphan = {do_nothing, .flags = TICK_POSTED,
                              .parent = START(service, .when = HOUR)->timer};
    CHECK_EQ(tick_schedule(service, &orphan, NULL), -EINVAL);
    CHECK_OK(post(service, NULL));
}

enum { CAP = 100 };

static int post_until_refused(void *service) {
    int accepted = 0;
    while (post(service, NULL) == 0) {
        accepted++;
    }
    return accepted;
}

SERVICE_TEST(max_posts, is_exact_among_threads, .workers = 1, .max_posts = CAP) {
    struct probe *held = START(service, .arg = HELD);
    AWAIT(held->started);
    CHECK_EQ(run_on_threads(4, post_until_refused, service), CAP);
    latch_open(&held->gate);
    CHECK_OK(tick_service_drain(service, 0, PATIENCE));
    CHECK_OK(post(service, NULL));
}
