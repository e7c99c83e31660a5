/* A run: threads that make random calls, then the rest that follows and the accounts. */
#include "tests/stress/stress.h"

#include <stdlib.h>

#include "tests/stress/record.h"

/* Pauses let timers come due, and let the service's threads fall asleep. */
static int keep_calling(void *arg) {
    struct caller *caller = arg;
    struct stress *stress = caller->stress;
    uint64_t random = stress->plan.seed + BUMP(stress->seeds, 1);
    random = random_next(&random);
    do {
        const int64_t burst = random_magnitude(&random, stress->plan.timers);
        for (int64_t i = 0; i < burst; i++) {
            call_at_random(stress, &random, NULL);
        }
        BUMP(stress->calls, (uint64_t)burst);
        streams_post(caller, &random);
        if (random_one_in(&random, 32)) {
            streams_drain(caller, &random);
        }
        if (stress->steps_wall_clock && random_one_in(&random, 4)) {
            const tick_ns lead = random_below(&random, horizon(stress));
            CHECK_OK(tick_set_wall_clock(stress->service, tick_deadline(stress->service, lead)));
        }
        if (random_one_in(&random, 8)) {
            os_sleep(random_magnitude(&random, TICK_US(200)));
        } else {
            busy_wait(random_magnitude(&random, TICK_US(20)));
        }
    } while (!PEEK(stress->calm));
    AWAIT(stress->plan.stop || streams_are_served(caller));
    return 0;
}

/* ---- Coming to rest ---- */

/* Only a timer that the service has lost stays pending with a near deadline. */
static bool is_at_rest(const struct stress *stress, struct record *record) {
    if (!hold_published(record)) {
        return record->holds <= PUBLISHED;
    }
    tick_ns deadline = TICK_NEVER;
    call_set_period(record, 0);
    tick_is_pending(stress->service, record->timer, &deadline);
    const bool is_far = deadline > record_deadline(record, FAR / 2);
    let_go(record);
    return is_far;
}

/* Cancels what is left, and tells whether there was nothing. A callback that has yet to notice the
 * calm may still start a timer behind this sweep. */
static bool cancel_the_rest(struct stress *stress) {
    const uint64_t scheduled = stress->scheduled;
    bool nothing_left = true;
    for (int i = 0; i < stress->plan.timers; i++) {
        struct record *record = &stress->records[i];
        nothing_left &= record->holds <= PUBLISHED;
        if (hold_published(record)) {
            CHECK(!stress->plan.stop || is_plain(record));
            call_cancel_wait(record, PATIENCE);
            if (stress->plan.stop) {
                settle(record);
            }
            let_go(record);
        }
    }
    return nothing_left && stress->scheduled == scheduled;
}

static bool is_empty(tick_stats stats) {
    return stats.live == 0 && stats.pending == 0 && stats.running == 0 && stats.backlog == 0;
}

static void check_balance(const struct stress *stress, tick_stats before) {
    AWAIT(is_empty(service_stats(stress->service)));
    const tick_stats after = service_stats(stress->service);
    CHECK_EQ(after.scheduled - before.scheduled, stress->scheduled);
    CHECK_EQ(after.refused - before.refused, stress->refused);
    CHECK_EQ(after.fired - before.fired, stress->fired);
    CHECK_EQ(after.missed - before.missed, stress->missed);
    CHECK_BETWEEN(after.prevented - before.prevented, stress->prevented,
                  stress->prevented + stress->perhaps_prevented);
}

struct stress_totals stress_run(tick_service *service, struct stress_plan plan) {
    const tick_stats before = service_stats(service);
    struct stress stress = {.plan = plan,
                            .service = service,
                            .records = calloc((size_t)plan.timers, sizeof(struct record))};
    struct caller callers[THREADS] = {0};
    stress.steps_wall_clock = plan.seed % 2 && tick_set_wall_clock(service, tick_now(service)) == 0;
    CHECK(stress.records);
    for (int i = 0; i < plan.timers; i++) {
        stress.records[i].stress = &stress;
    }
    for (int i = 0; i < THREADS; i++) {
        callers[i].stress = &stress;
        task_start(&callers[i].task, keep_calling, &callers[i]);
    }
    REPEAT_FOR(plan.duration) {
        if (plan.failing) {
            ledger_exhaust(plan.failing, repeats % 4 != 0);
        }
        os_sleep(plan.duration / 16);
    }
    if (plan.failing) {
        ledger_exhaust(plan.failing, false);
    }
    /* However slow the machine, the run has done something. */
    AWAIT(PEEK(stress.calls) >= (uint64_t)plan.timers && PEEK(stress.fired) > 0);
    CHECK_OK(plan.stop ? tick_service_stop(service, PATIENCE) : 0);
    stress.calm = true;
    for (int i = 0; i < THREADS; i++) {
        task_join(&callers[i].task);
    }
    for (int i = 0; i < plan.timers; i++) {
        AWAIT(is_at_rest(&stress, &stress.records[i]));
    }
    AWAIT(cancel_the_rest(&stress));
    check_balance(&stress, before);
    free(stress.records);
    return (struct stress_totals){stress.calls, stress.fired};
}

struct stress_totals stress_rig(tick_config config, enum venue venue, struct stress_plan plan) {
    struct rig rig;
    config.seed = plan.seed;
    config.slack = plan.seed % 3 == 0 ? TICK_US(100) : 0;
    config.max_timers = plan.capped ? (size_t)plan.timers / 2 : 0;
    if (plan.failing) {
        config.allocator = ledger_hooks(plan.failing);
    }
    rig_open(&rig, config, venue);
    const struct stress_totals totals = stress_run(rig.service, plan);
    rig_close(&rig);
    CHECK(!plan.failing || plan.failing->bytes == 0);
    return totals;
}
