/* Random calls from many threads, checked against what each timer's record allows. */
#include "tests/stress/stress.h"

#include <stdlib.h>

#include "tests/support/random.h"

#define NEAR TICK_MS(25)           /* The longest delay that is waited for. */
#define NEAR_PER_TIMER TICK_US(10) /* Few timers are called often, so they have to fire soon. */
#define FAR TICK_S(3600)

enum { THREADS = 3, LANES = 4, MOST_RUNS = 12 };

/* record.holds counts the starter, the timer itself and each caller. At 0 the record is free. */
enum { PUBLISHED = 1, HOLD = 2 };

/* What callbacks share with callers is relaxed where it can be, so that it orders nothing that the
 * service has left unordered. */
#define BUMP(counter, by) atomic_fetch_add_explicit(&(counter), by, memory_order_relaxed)
#define PEEK(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define SWAP(variable, value) atomic_exchange_explicit(&(variable), value, memory_order_relaxed)

struct record {
    atomic_int holds;
    struct stress *stress;
    tick_timer timer;
    tick_spec spec;  /* With no release, it is a plain tick_after or tick_at, and stays one-shot. */
    uint64_t random; /* The callback's. Plain, like `runs`: the service alone orders them. */
    int runs;
    atomic_int armings;           /* Raised before each, so never too low. */
    atomic_bool may_repeat;       /* Raised before it is given a period. */
    _Atomic tick_ns not_before;   /* The earliest deadline that it was ever given. */
    atomic_bool running, settled; /* Settled: released, or if plain, fired or prevented. */
};

struct lane {
    atomic_bool busy;
    uint64_t runs; /* Plain. */
};

struct stress {
    struct stress_plan plan;
    tick_service *service;
    struct record *records;
    struct lane lanes[LANES + 1];
    atomic_bool calm;
    _Atomic uint64_t seeds, calls;
    _Atomic uint64_t scheduled, refused, fired, missed, prevented;
    _Atomic uint64_t perhaps_prevented; /* tick_cancel does not say, if the callback is running. */
};

static bool is_plain(const struct record *record) {
    return record->spec.release == NULL;
}

static bool hold_published(struct record *record) {
    int holds = record->holds;
    return holds > PUBLISHED && (holds & PUBLISHED) &&
           atomic_compare_exchange_strong(&record->holds, &holds, holds + HOLD);
}

static bool claim_free(struct record *record) {
    int holds = record->holds;
    return holds <= PUBLISHED && atomic_compare_exchange_strong(&record->holds, &holds, 2 * HOLD);
}

static void let_go(struct record *record) {
    atomic_fetch_sub_explicit(&record->holds, HOLD, memory_order_release);
}

static void settle(struct record *record) {
    CHECK(!PEEK(record->running));
    CHECK(!SWAP(record->settled, true));
    let_go(record);
}

static void check_result(const struct stress *stress, int result, bool allowed) {
    const bool excused = (result == -ECANCELED && stress->plan.stop) ||
                         (result == -ENOMEM && stress->plan.failing && allowed);
    CHECK_OK(excused ? 0 : result);
}

static tick_ns horizon(const struct stress *stress) {
    const tick_ns scaled = stress->plan.timers * NEAR_PER_TIMER;
    return scaled < NEAR ? scaled : NEAR;
}

static tick_ns any_delay(const struct stress *stress, uint64_t *random) {
    switch (random_below(random, 8)) {
    case 0:
        return 0;
    case 1:
        return random_one_in(random, 8) ? TICK_NEVER : FAR * random_magnitude(random, 100000);
    case 2:
    case 3:
        return random_below(random, horizon(stress));
    default:
        return random_magnitude(random, horizon(stress));
    }
}

static tick_ns any_period(uint64_t *random) {
    return random_magnitude(random, NEAR / 8);
}

/* ---- The timer's side ---- */

static void call_at_random(struct stress *stress, uint64_t *random, const struct record *from);
static void call_cancel_wait(struct record *record, tick_ns timeout);
static void call_reset(struct record *record, uint64_t *random);

static void act_in_callback(struct record *record) {
    if (record->runs == MOST_RUNS) { /* Or the manual clock might never catch up. */
        call_cancel_wait(record, 0);
    } else if (!PEEK(record->stress->calm) && random_one_in(&record->random, 8)) {
        if (!is_plain(record) && random_one_in(&record->random, 2)) {
            call_reset(record, &record->random);
        } else {
            call_at_random(record->stress, &record->random, record);
        }
    }
}

static void on_fire(void *arg, const tick_event *event) {
    struct record *record = arg;
    struct stress *stress = record->stress;
    struct lane *lane = record->spec.lane ? &stress->lanes[record->spec.lane] : NULL;
    CHECK_EQ(event->timer.id, record->timer.id);
    CHECK(!PEEK(record->settled));
    CHECK(!SWAP(record->running, true));
    CHECK(!lane || !SWAP(lane->busy, true));
    CHECK_BETWEEN(event->deadline, PEEK(record->not_before), tick_now(event->service));
    CHECK_BETWEEN(++record->runs, 1, PEEK(record->may_repeat) ? MOST_RUNS : PEEK(record->armings));
    BUMP(stress->fired, 1);
    BUMP(stress->missed, event->missed);
    act_in_callback(record);
    if (lane) {
        lane->runs++;
        SWAP(lane->busy, false);
    }
    SWAP(record->running, false);
    if (is_plain(record)) {
        settle(record);
    }
}

static void on_release(void *arg, tick_end why) {
    struct record *record = arg;
    CHECK(why != TICK_END_FIRED || record->runs > 0);
    CHECK(why != TICK_END_FIRED || !(record->spec.flags & (TICK_REUSABLE | TICK_DISARMED)));
    CHECK(why != TICK_END_STOPPED || record->stress->plan.stop);
    record->runs = MOST_RUNS;
    settle(record);
}

/* ---- The caller's side ---- */

static tick_spec any_spec(const struct stress *stress, uint64_t *random) {
    static const uint64_t lives[] = {0, 0, TICK_REUSABLE, TICK_DISARMED};
    static const uint64_t paces[] = {0, TICK_FIXED_DELAY, TICK_CATCH_UP};
    tick_spec spec = {.callback = on_fire, .when = any_delay(stress, random)};
    if (random_one_in(random, 3)) {
        return spec;
    }
    spec.release = on_release;
    spec.period = random_one_in(random, 4) ? any_period(random) : 0;
    spec.jitter = random_one_in(random, 8) ? any_period(random) : 0;
    spec.leeway = random_one_in(random, 8) ? any_period(random) : 0;
    spec.lane = random_one_in(random, 4) ? 1 + (uint64_t)random_below(random, LANES) : 0;
    spec.flags = lives[random_below(random, COUNT(lives))];
    spec.flags |= paces[random_below(random, COUNT(paces))];
    spec.flags |= spec.lane == 0 && random_one_in(random, 8) ? TICK_DIRECT : 0;
    return spec;
}

static void call_start(struct record *record, uint64_t *random) {
    struct stress *stress = record->stress;
    record->spec = any_spec(stress, random);
    record->spec.arg = record;
    record->random = random_next(random);
    record->runs = 0;
    record->armings = !(record->spec.flags & TICK_DISARMED);
    record->may_repeat = record->spec.period != 0;
    record->not_before = tick_deadline(stress->service, record->spec.when);
    record->settled = false;
    const int result =
        is_plain(record)
            ? tick_after(stress->service, record->spec.when, on_fire, record, &record->timer)
            : tick_schedule(stress->service, &record->spec, &record->timer);
    if (result == 0) {
        BUMP(stress->scheduled, 1);
        record->holds += PUBLISHED - HOLD;
        return;
    }
    BUMP(stress->refused, result == -EAGAIN);
    check_result(stress, result == -EAGAIN && stress->plan.capped ? 0 : result, true);
    CHECK(!SWAP(record->settled, true));
    record->holds = 0;
}

static void note_prevented(struct record *record, bool prevented) {
    BUMP(record->stress->prevented, prevented);
    if (prevented && is_plain(record)) {
        settle(record);
    }
}

static void call_cancel(struct record *record) {
    const bool prevented = tick_cancel(record->stress->service, record->timer);
    note_prevented(record, prevented);
    BUMP(record->stress->perhaps_prevented, !prevented && !is_plain(record));
    CHECK(!prevented || PEEK(record->settled));
    CHECK(!tick_is_pending(record->stress->service, record->timer, NULL));
}

static void call_cancel_wait(struct record *record, tick_ns timeout) {
    bool prevented = false;
    const int result =
        tick_cancel_wait(record->stress->service, record->timer, timeout, &prevented);
    note_prevented(record, prevented);
    CHECK(result == 0 || (timeout == 0 && (result == -ETIMEDOUT || result == -EDEADLK)));
    if (result == 0) {
        CHECK(!PEEK(record->running));
        /* Another thread may have yet to settle a plain timer that it prevented. */
        CHECK(is_plain(record) || PEEK(record->settled));
    }
}

static void call_reset(struct record *record, uint64_t *random) {
    static const unsigned conditions[] = {0, TICK_IF_PENDING, TICK_IF_EARLIER, TICK_IF_LATER};
    tick_service *service = record->stress->service;
    const bool was_settled = record->settled && !is_plain(record);
    const tick_ns delay = any_delay(record->stress, random);
    const tick_ns deadline = tick_deadline(service, delay);
    tick_ns earliest = record->not_before;
    while (deadline < earliest &&
           !atomic_compare_exchange_weak(&record->not_before, &earliest, deadline)) {
    }
    BUMP(record->armings, 1);
    const int result = random_one_in(random, 2)
                           ? tick_reset(service, record->timer, delay)
                           : tick_reset_at(service, record->timer, deadline,
                                           conditions[random_below(random, COUNT(conditions))]);
    if (result != 0) {
        BUMP(record->armings, -1);
    }
    CHECK(!was_settled || result == -ENOENT || result == -ECANCELED);
    check_result(record->stress, result == -ENOENT || result == -EALREADY ? 0 : result, false);
}

static void call_set_period(struct record *record, tick_ns period) {
    if (!is_plain(record)) {
        record->may_repeat |= period != 0;
        const int result = tick_set_period(record->stress->service, record->timer, period);
        check_result(record->stress, result == -ENOENT ? 0 : result, true);
    }
}

static void call_watchers(const struct record *record, uint64_t *random) {
    tick_service *service = record->stress->service;
    tick_ns deadline = TICK_NEVER;
    tick_is_pending(service, record->timer, &deadline);
    CHECK(deadline >= record->not_before);
    if (random_one_in(random, 64)) {
        tick_next_deadline(service);
        CHECK(service_stats(service).live < INT64_MAX && tick_pending_count(service) < INT64_MAX);
    }
}

/* From a callback, it does not wait, and leaves a plain timer of its own alone. */
static void call_at_random(struct stress *stress, uint64_t *random, const struct record *from) {
    struct record *record = &stress->records[random_below(random, stress->plan.timers)];
    if (claim_free(record)) {
        call_start(record, random);
        return;
    }
    if ((record == from && is_plain(record)) || !hold_published(record)) {
        return;
    }
    switch (random_below(random, 12)) {
    case 0:
    case 1:
        call_cancel(record);
        break;
    case 2:
        call_cancel_wait(record, from ? 0 : PATIENCE);
        break;
    case 3:
        note_prevented(record, tick_disarm(stress->service, record->timer));
        break;
    case 4:
        call_set_period(record, random_one_in(random, 2) ? any_period(random) : 0);
        break;
    case 5:
        call_watchers(record, random);
        break;
    default:
        call_reset(record, random);
    }
    let_go(record);
}

/* Pauses let timers come due, and let the service's threads fall asleep. */
static int keep_calling(void *arg) {
    struct stress *stress = arg;
    uint64_t random = stress->plan.seed + BUMP(stress->seeds, 1);
    random = random_next(&random);
    do {
        const int64_t burst = random_magnitude(&random, stress->plan.timers);
        for (int64_t i = 0; i < burst; i++) {
            call_at_random(stress, &random, NULL);
        }
        BUMP(stress->calls, (uint64_t)burst);
        if (random_one_in(&random, 8)) {
            os_sleep(random_magnitude(&random, TICK_US(200)));
        } else {
            busy_wait(random_magnitude(&random, TICK_US(20)));
        }
    } while (!PEEK(stress->calm));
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
    let_go(record);
    return deadline > tick_deadline(stress->service, FAR / 2);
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
    struct task callers[THREADS];
    CHECK(stress.records);
    for (int i = 0; i < plan.timers; i++) {
        stress.records[i].stress = &stress;
    }
    for (int i = 0; i < THREADS; i++) {
        task_start(&callers[i], keep_calling, &stress);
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
        task_join(&callers[i]);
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
