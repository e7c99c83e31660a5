/* Urgent timers, groups, posts and the wall clock when allocations fail. */
#include "tests/support/support.h"

struct tally {
    atomic_int fired, ends;
};

static void tally_firing(void *tally, const tick_event *event) {
    (void)event;
    ((struct tally *)tally)->fired++;
}

static void tally_end(void *tally, tick_end why) {
    CHECK_EQ(why, TICK_END_FIRED);
    ((struct tally *)tally)->ends++;
}

/* Starts it with the Nth allocation from now failing, and then again if that refused it. Returns
 * whether there was an Nth. */
static bool survives_failure(tick_config config, tick_spec spec, bool has_parent, int64_t n) {
    struct ledger ledger = {0};
    struct tally tally = {0};
    config.allocator = ledger_hooks(&ledger);
    config.max_timers = 1 + has_parent;
    tick_service *service = service_open(config);
    CHECK(!has_parent || tick_group(service, (tick_timer){0}, NULL, NULL, &spec.parent) == 0);
    spec.callback = tally_firing;
    spec.release = tally_end;
    spec.arg = &tally;
    ledger.refuse_from = ledger.calls + n;
    ledger.refuse_to = INT64_MAX;
    tick_timer timer = {0};
    const int result = tick_schedule(service, &spec, &timer);
    if (result != 0) {
        CHECK_EQ(result, -ENOMEM);
        CHECK(timer.id == 0 && tally.ends == 0);
        CHECK_EQ(service_stats(service).scheduled, has_parent);
        ledger_exhaust(&ledger, false);
        CHECK_OK(tick_schedule(service, &spec, &timer));
    }
    AWAIT(tally.ends);
    CHECK_OK(tick_cancel_wait(service, spec.parent, PATIENCE, NULL));
    service_close(service);
    CHECK(tally.fired == 1 && tally.ends == 1);
    CHECK_EQ(ledger.bytes, 0);
    return ledger.refusals > 0;
}

TEST(no_memory, a_start_of_any_sort_either_changes_nothing_or_fires) {
    const tick_config configs[] = {{.workers = TICK_NO_WORKERS}, {.workers = 1}};
    const tick_spec sorts[] = {{.flags = TICK_URGENT},
                               {.flags = TICK_GROUP},
                               {.flags = TICK_WALL_CLOCK},
                               {.flags = TICK_POSTED},
                               {.lane = 1, .flags = TICK_POSTED | TICK_URGENT}};
    for (size_t i = 0; i < 4 * COUNT(sorts); i++) {
        int64_t n = 1;
        do {
            test_case("case %d, allocation %d", (int)i, (int)n);
        } while (survives_failure(configs[i % 2], sorts[i / 4], i & 2, n++));
        CHECK(n > 2 || (i & 2));
    }
}

TEST(no_memory, a_group_ends_in_full_by_a_cancel_or_by_firing) {
    FOR_EACH_RIG() {
        struct ledger ledger = {0};
        atomic_int ends = 0;
        struct rig rig;
        rig_open(&rig, (tick_config){.driver = driver, .allocator = ledger_hooks(&ledger)}, venue);
        struct probe *groups[] = {probe_group(rig.service, NULL), probe_group(rig.service, NULL)};
        for (size_t i = 0; i < COUNT(groups); i++) {
            start_many(rig.service, CROWD / 2,
                       (tick_spec){never_fires, &ends, count_end, .when = HOUR,
                                   .parent = groups[i]->timer},
                       0);
        }
        ledger_exhaust(&ledger, true);
        CHECK(!run_on_threads(1, probe_cancel, groups[0]));
        CHECK_EQ(ends, CROWD / 2);
        CHECK_OK(tick_reset(rig.service, groups[1]->timer, 0));
        AWAIT(groups[1]->released);
        CHECK_EQ(ends, CROWD);
        rig_close(&rig);
        CHECK_EQ(ledger.bytes, 0);
    }
}

TEST(no_memory, urgent_and_wall_clock_timers_are_reset_fire_and_are_drained) {
    enum { TIMERS = 20 };
    FOR_EACH_RIG() {
        struct ledger ledger = {0};
        struct tally tally = {0};
        struct rig rig;
        tick_timer timers[TIMERS];
        rig_open(&rig, (tick_config){.driver = driver, .allocator = ledger_hooks(&ledger)}, venue);
        for (int i = 0; i < TIMERS; i++) {
            const tick_spec spec = {tally_firing, &tally, .lane = i % 3,
                                    .flags =
                                        TICK_DISARMED | (i % 2 ? TICK_URGENT : TICK_WALL_CLOCK)};
            CHECK_OK(tick_schedule(rig.service, &spec, &timers[i]));
        }
        ledger_exhaust(&ledger, true);
        for (int i = 0; i < TIMERS; i++) {
            CHECK_OK(tick_reset(rig.service, timers[i], TICK_US(i)));
        }
        if (TICK_THREADS & ONLY(driver)) {
            CHECK_OK(tick_service_drain(rig.service, TICK_NEVER, PATIENCE));
            CHECK_EQ(tally.fired, TIMERS);
        }
        AWAIT(tally.fired == TIMERS);
        rig_close(&rig);
        CHECK_EQ(ledger.bytes, 0);
    }
}

TEST(no_memory, posts_that_were_accepted_before_it_ran_out_all_run) {
    struct ledger ledger = {0};
    atomic_int fired = 0;
    tick_service *service = SERVICE(.workers = 1, .allocator = ledger_hooks(&ledger));
    struct probe *blocker = START(service, .lane = 1, .flags = TICK_POSTED, .arg = HELD);
    ledger_exhaust(&ledger, true);
    int accepted = 0;
    int result = 0;
    while ((result = tick_post(service, 1, count_firing, &fired, NULL)) == 0) {
        accepted++;
    }
    CHECK_EQ(result, -ENOMEM);
    latch_open(&blocker->gate);
    CHECK_OK(tick_service_drain(service, 0, PATIENCE));
    CHECK_EQ(fired, accepted);
    service_close(service);
    CHECK_EQ(ledger.bytes, 0);
}
