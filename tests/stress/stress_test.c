/* The stress run, briefly, on every driver and wherever callbacks can run. */
#include "tests/stress/stress.h"
#include "tests/support/support.h"

/* With many timers a run is long, so it takes each driver and each venue once, paired by chance. */
static void stress_every_rig(struct stress_plan plan, uint64_t random) {
    struct stress_totals sum = {0};
    const bool in_pairs = plan.timers >= CROWD;
    const int64_t shift = random_below(&random, VENUES);
    plan.duration = TICK_MS(in_pairs ? 200 : 30);
    FOR_EACH_RIG() {
        if (!in_pairs || (driver + shift) % VENUES == venue) {
            plan.seed = random_next(&random);
            const tick_config config = {.driver = driver, .queue = random_below(&random, QUEUES)};
            const struct stress_totals totals = stress_rig(config, venue, plan);
            sum.calls += totals.calls;
            sum.firings += totals.firings;
        }
    }
    test_log("%ld calls, %ld firings", (long)sum.calls, (long)sum.firings);
    CHECK(sum.firings > 0);
}

TEST(stress, threads_that_fight_over_a_few_timers) {
    stress_every_rig((struct stress_plan){.timers = 8}, SEED());
}

TEST(stress, enough_timers_for_the_wheels) {
    stress_every_rig((struct stress_plan){.timers = 2 * CROWD}, SEED());
}

TEST(stress, a_stop_in_the_thick_of_it) {
    stress_every_rig((struct stress_plan){.timers = 200, .stop = true}, SEED());
}

TEST(stress, at_the_limit_of_max_timers) {
    stress_every_rig((struct stress_plan){.timers = 200, .capped = true}, SEED());
}

TEST(stress, an_allocator_that_fails_at_times) {
    stress_every_rig((struct stress_plan){.timers = CROWD, .failing = NEW(struct ledger, 1)},
                     SEED());
}
