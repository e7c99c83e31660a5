/* The stress run for $TICKPOOL_SOAK_SECONDS, by turns on one lasting service and on new rigs of
 * every kind. Resident memory must stay flat. */
#include <stdlib.h>

#include "tests/linux/proc.h"
#include "tests/stress/stress.h"
#include "tests/support/support.h"

enum { STAGES = 10, MOST_TIMERS = SANITIZED ? 6000 : 30000 };

#define ROUND TICK_MS(100)
#define ALLOWED_GROWTH(bytes) ((bytes) / 10 + 8 * MB)

static void soak_once(tick_service *lasting, uint64_t *random, struct stress_totals *sum) {
    struct ledger ledger = {0};
    struct stress_plan plan = {.seed = random_next(random),
                               .duration = ROUND,
                               .timers = 3 + (int)random_magnitude(random, MOST_TIMERS)};
    test_case("the lasting service");
    const struct stress_totals first = stress_run(lasting, plan);
    plan.stop = random_one_in(random, 4);
    plan.capped = random_one_in(random, 4);
    plan.failing = random_one_in(random, 4) ? &ledger : NULL;
    const tick_config config = {.driver = random_below(random, DRIVERS),
                                .queue = random_below(random, QUEUES)};
    const struct stress_totals second = stress_rig(config, random_below(random, VENUES), plan);
    sum->calls += first.calls + second.calls;
    sum->firings += first.firings + second.firings;
}

/* The largest rounds come first, so that a later one is not taken for growth. */
static void warm_up(tick_service *lasting, uint64_t *random) {
    for (int venue = 0; venue < VENUES; venue++) {
        const struct stress_plan plan = {
            .seed = random_next(random), .duration = 2 * ROUND, .timers = MOST_TIMERS};
        stress_run(lasting, plan);
        stress_rig((tick_config){0}, venue, plan);
    }
}

TEST(soak, nothing_goes_wrong_and_resident_memory_stays_flat) {
    const char *seconds = getenv("TICKPOOL_SOAK_SECONDS");
    CHECK(seconds);
    const tick_ns duration = TICK_S(strtoll(seconds, NULL, 10));
    uint64_t random = SEED();
    tick_service *lasting = SERVICE(.workers = 2);
    struct stress_totals sum = {0};
    int64_t peaks[2] = {0}; /* Of each half of the run. */
    warm_up(lasting, &random);
    for (int stage = 0; stage < STAGES; stage++) {
        int64_t peak = 0;
        REPEAT_FOR(duration / STAGES) {
            soak_once(lasting, &random, &sum);
            const int64_t resident = proc_resident_bytes();
            peak = resident > peak ? resident : peak;
        }
        int64_t *half = &peaks[stage >= STAGES / 2];
        *half = peak > *half ? peak : *half;
        test_log("%3d%%: %llu calls, %llu firings, at most %.1f MB resident; the lasting service "
                 "holds %.1f MB",
                 100 * (stage + 1) / STAGES, (unsigned long long)sum.calls,
                 (unsigned long long)sum.firings, (double)peak / MB,
                 (double)service_stats(lasting).memory_bytes / MB);
    }
    service_close(lasting);
    test_case("resident memory, in the second half against the first");
    CHECK_BETWEEN(peaks[1], 1, peaks[0] + ALLOWED_GROWTH(peaks[0]));
}
