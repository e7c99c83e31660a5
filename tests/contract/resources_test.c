/* What a service takes and gives back: max_timers, and memory from the host's allocator. */
#include "tests/support/support.h"

static int arm_one(tick_service *service) {
    return tick_after(service, HOUR, never_fires, NULL, NULL);
}

SERVICE_TEST(max_timers, counts_every_live_timer_and_frees_a_place_when_one_ends,
             .driver = TICK_DRIVER_MANUAL, .max_timers = 3) {
    const struct probe *idle = START(service, .flags = TICK_DISARMED);
    const struct probe *far = START(service, .when = HOUR);
    struct probe *running = START(service, .when = 1);
    tick_timer untouched = {42};
    CHECK_EQ(tick_every(service, 1, never_fires, NULL, &untouched), -EAGAIN);
    CHECK_EQ(untouched.id, 42);
    probe_enter(running, 1);
    CHECK_EQ(arm_one(service), -EAGAIN);
    CHECK_OK(tick_reset(service, idle->timer, HOUR));
    CHECK_EQ(probe_leave(running), 1);
    CHECK_OK(arm_one(service));
    CHECK(tick_cancel(service, far->timer));
    CHECK_OK(arm_one(service));
    CHECK_EQ(arm_one(service), -EAGAIN);
    CHECK_EQ(service_stats(service).refused, 3);
    CHECK_EQ(service_stats(service).scheduled, 5);
}

static void take_the_place(struct probe *probe) {
    CHECK_OK(arm_one(probe->service));
}

/* A timer has ended by the time of its release. */
SERVICE_TEST(max_timers, a_release_may_start_the_successor, .driver = TICK_DRIVER_MANUAL,
             .max_timers = 2) {
    START(service, .when = 1, .arg = SCRIPT(.on_release = take_the_place));
    CHECK(probe_cancel(START(service, .when = 1, .arg = SCRIPT(.on_release = take_the_place))));
    CHECK_EQ(tick_advance(service, 1), 1);
    CHECK_EQ(arm_one(service), -EAGAIN);
}

static int arm_until_refused(void *service) {
    int accepted = 0;
    int result = 0;
    while ((result = arm_one(service)) == 0) {
        accepted++;
    }
    CHECK_EQ(result, -EAGAIN);
    return accepted;
}

SERVICE_TEST(max_timers, is_exact_across_threads, .max_timers = 20011) {
    CHECK_EQ(run_on_threads(4, arm_until_refused, service), 20011);
    CHECK_EQ(service_stats(service).refused, 4);
    CHECK_OK(tick_service_stop(service, TICK_NEVER));
    CHECK_EQ(arm_one(service), -ECANCELED);
}

TEST(allocator, lends_what_the_stats_say_and_gets_it_all_back) {
    FOR_EACH_RIG() {
        struct ledger ledger = {0};
        atomic_int fired = 0;
        struct rig rig;
        rig_open(&rig,
                 (tick_config){
                     .driver = driver, .queue = venue % QUEUES, .allocator = ledger_hooks(&ledger)},
                 venue);
        const int64_t empty = ledger.bytes;
        CHECK_BETWEEN(empty, 1, 256 * KB);
        start_many(rig.service, CROWD, (tick_spec){.callback = never_fires, .when = HOUR}, HOUR);
        start_many(rig.service, 100,
                   (tick_spec){.callback = count_firing, .arg = &fired, .lane = 1}, 1);
        AWAIT(fired == 100);
        CHECK(ledger.bytes > empty);
        AWAIT(service_stats(rig.service).memory_bytes == (uint64_t)ledger.bytes);
        rig_close(&rig);
        CHECK_EQ(ledger.bytes, 0);
    }
}

/* Timers outlive their thread's inbox, so their entries reach the queue before they are cancelled.
 */
static void churn(tick_service *service, tick_timer *window, int size, int count) {
    for (int i = 0; i < count; i++) {
        tick_cancel(service, window[i % size]);
        CHECK_OK(tick_after(service, HOUR, never_fires, NULL, &window[i % size]));
    }
}

/* Nothing polls here, so the calls themselves must keep up. */
TEST(memory, stays_flat_while_10_million_far_timers_are_armed_and_cancelled) {
    const int windows[QUEUES] = {1, 100, 20000};
    for (int i = 0; i < QUEUES * QUEUES; i++) {
        const int size = windows[i / QUEUES];
        const bool in_full = i % QUEUES == TICK_QUEUE_TIERED && size > CROWD;
        test_case("queue %d, %d timers at a time", i % QUEUES, size);
        struct ledger ledger = {.cap = 8 * MB};
        tick_service *service =
            MANUAL_SERVICE(.queue = i % QUEUES, .allocator = ledger_hooks(&ledger));
        churn(service, NEW(tick_timer, size), size, SCALED(in_full ? 10000000 : 1000000));
        CHECK_EQ(ledger.refusals, 0);
        service_close(service);
    }
}

TEST(memory, stays_flat_while_a_timer_is_moved_earlier_again_and_again) {
    struct ledger ledger = {.cap = 2 * MB};
    tick_service *service = MANUAL_SERVICE(.allocator = ledger_hooks(&ledger));
    const struct probe *probe = START(service, .when = CENTURY);
    for (tick_ns seconds = SCALED(2000000); seconds > 0; seconds--) {
        CHECK_OK(tick_reset(service, probe->timer, TICK_S(seconds)));
    }
    CHECK_EQ(ledger.refusals, 0);
    CHECK_EQ(tick_advance(service, CENTURY), 1);
    CHECK_FIRED(probe, TICK_S(1));
    service_close(service);
}
