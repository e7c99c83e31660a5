/* Random calls, and the callbacks that follow, checked against what each timer's record allows. */
#include "tests/stress/record.h"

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

static tick_ns latest_due(const struct record *record) {
    const struct stress *stress = record->stress;
    return is_on_wall_clock(record) && stress->steps_wall_clock
               ? tick_deadline(stress->service, horizon(stress))
               : record_deadline(record, 0);
}

/* A callback may be entered after the cancel has returned, but then it was due before, has been
 * outdated, and is the last. */
static void check_began_before_its_group_ended(struct record *record, const tick_event *event) {
    const tick_ns ended_by = record_ended_by(record->parent);
    if (ended_by != TICK_NEVER) {
        CHECK(event->deadline <= ended_by || is_on_wall_clock(record));
        CHECK(!tick_is_current(event) || record->stress->plan.stop);
        record->runs = MOST_RUNS;
    }
}

static void on_fire(void *arg, const tick_event *event) {
    struct record *record = arg;
    struct stress *stress = record->stress;
    CHECK_EQ(event->timer.id, record->timer.id);
    CHECK(!PEEK(record->settled));
    CHECK(!SWAP(record->running, true));
    lane_enter(stress, record->spec.lane);
    CHECK_BETWEEN(event->deadline, PEEK(record->not_before), latest_due(record));
    CHECK_BETWEEN(++record->runs, 1, PEEK(record->may_repeat) ? MOST_RUNS : PEEK(record->armings));
    check_began_before_its_group_ended(record, event);
    BUMP(stress->fired, 1);
    BUMP(stress->missed, event->missed);
    act_in_callback(record);
    CHECK(!record->parent || !PEEK(record->parent->settled));
    lane_leave(stress, record->spec.lane);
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
    struct record *parent = record->parent;
    BUMP(record->stress->perhaps_prevented, parent != NULL);
    CHECK(!parent || !PEEK(parent->settled));
    settle(record);
    if (parent) {
        let_go(parent);
    }
}

/* ---- The caller's side ---- */

static uint64_t any_lane(uint64_t *random) {
    return random_one_in(random, 4) ? 1 + (uint64_t)random_below(random, LANES) : 0;
}

static tick_spec any_timer(const struct stress *stress, uint64_t *random) {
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
    spec.lane = any_lane(random);
    spec.flags = lives[random_below(random, COUNT(lives))];
    spec.flags |= paces[random_below(random, COUNT(paces))];
    spec.flags |= spec.lane == 0 && random_one_in(random, 8) ? TICK_DIRECT : 0;
    return spec;
}

static tick_spec any_spec(const struct stress *stress, uint64_t *random) {
    tick_spec spec = any_timer(stress, random);
    if (random_one_in(random, 8)) {
        const bool urgent = spec.release && random_one_in(random, 4);
        return (tick_spec){on_fire, .release = spec.release, .lane = any_lane(random),
                           .flags = TICK_POSTED | (urgent ? TICK_URGENT : 0)};
    }
    if (spec.release == NULL) {
        return spec;
    }
    if (random_one_in(random, 16)) {
        return (tick_spec){.release = on_release, .flags = TICK_GROUP | TICK_DISARMED};
    }
    spec.flags |= random_one_in(random, 4) ? TICK_GROUP : 0;
    if (random_one_in(random, 6)) {
        spec.flags &= ~(uint64_t)(TICK_FIXED_DELAY | TICK_CATCH_UP);
        spec.flags |= TICK_WALL_CLOCK | TICK_ABSOLUTE;
    } else if (!(spec.flags & TICK_DIRECT) && random_one_in(random, 5)) {
        spec.flags |= TICK_URGENT;
    }
    return spec;
}

/* Returns a group, held, or null. The first records are tried most, so that some groups get large.
 */
static struct record *hold_any_group(const struct stress *stress, uint64_t *random) {
    for (int tries = 0; tries < 4; tries++) {
        struct record *record = &stress->records[random_magnitude(random, stress->plan.timers) - 1];
        if (hold_published(record)) {
            if (record->spec.flags & TICK_GROUP) {
                return record;
            }
            let_go(record);
        }
    }
    return NULL;
}

static int start_by_any_call(struct record *record) {
    tick_service *service = record->stress->service;
    const tick_spec *spec = &record->spec;
    if (is_plain(record)) {
        return spec->flags & TICK_POSTED
                   ? tick_post(service, spec->lane, on_fire, record, &record->timer)
                   : tick_after(service, spec->when, on_fire, record, &record->timer);
    }
    return spec->callback ? tick_schedule(service, spec, &record->timer)
                          : tick_group(service, spec->parent, on_release, record, &record->timer);
}

static void call_start(struct record *record, uint64_t *random) {
    struct stress *stress = record->stress;
    record->spec = any_spec(stress, random);
    record->spec.arg = record;
    record->random = random_next(random);
    record->runs = 0;
    record->armings = !(record->spec.flags & TICK_DISARMED);
    record->may_repeat = record->spec.period != 0;
    record->not_before = record_deadline(record, record->spec.when);
    record->spec.when = is_on_wall_clock(record) ? record->not_before : record->spec.when;
    record->ended_by = TICK_NEVER;
    struct record *parent = is_plain(record) ? NULL : hold_any_group(stress, random);
    record->parent = parent;
    record->spec.parent = parent ? parent->timer : (tick_timer){0};
    const bool is_orphan = parent && (parent->ended_by != TICK_NEVER || parent->settled);
    record->settled = false;
    const int result = start_by_any_call(record);
    CHECK(result != 0 || !is_orphan);
    if (result == 0) {
        BUMP(stress->scheduled, 1);
        record->holds += PUBLISHED - HOLD;
        return;
    }
    note_refusal(stress, parent && (result == -ENOENT || result == -ELOOP) ? 0 : result);
    if (parent) {
        let_go(parent);
    }
    CHECK(!SWAP(record->settled, true));
    record->holds = 0;
}

static void note_prevented(struct record *record, bool prevented) {
    BUMP(record->stress->prevented, prevented);
    if (prevented && is_plain(record)) {
        settle(record);
    }
}

static void note_cancelled(struct record *record) {
    if (record->spec.flags & TICK_GROUP) {
        record->ended_by = tick_now(record->stress->service);
    }
}

static void call_cancel(struct record *record) {
    const bool prevented = tick_cancel(record->stress->service, record->timer);
    note_cancelled(record);
    note_prevented(record, prevented);
    BUMP(record->stress->perhaps_prevented, !prevented && !is_plain(record));
    CHECK(!prevented || PEEK(record->settled));
    CHECK(!tick_is_pending(record->stress->service, record->timer, NULL));
}

void call_cancel_wait(struct record *record, tick_ns timeout) {
    bool prevented = false;
    const int result =
        tick_cancel_wait(record->stress->service, record->timer, timeout, &prevented);
    note_cancelled(record);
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
    if (record->spec.callback == NULL) {
        return; /* Its firing could not be counted. */
    }
    const bool was_settled = record->settled && !is_plain(record);
    const tick_ns delay = any_delay(record->stress, random);
    const tick_ns deadline = record_deadline(record, delay);
    tick_ns earliest = record->not_before;
    while (deadline < earliest &&
           !atomic_compare_exchange_weak(&record->not_before, &earliest, deadline)) {
    }
    BUMP(record->armings, 1);
    const int result = random_one_in(random, 2) && !is_on_wall_clock(record)
                           ? tick_reset(service, record->timer, delay)
                           : tick_reset_at(service, record->timer, deadline,
                                           conditions[random_below(random, COUNT(conditions))]);
    if (result != 0) {
        BUMP(record->armings, -1);
    }
    CHECK(!was_settled || result == -ENOENT || result == -ECANCELED);
    check_result(record->stress, result == -ENOENT || result == -EALREADY ? 0 : result, false);
}

void call_set_period(struct record *record, tick_ns period) {
    if (!is_plain(record)) {
        record->may_repeat |= period != 0;
        const int result = tick_set_period(record->stress->service, record->timer, period);
        check_result(record->stress, result == -ENOENT ? 0 : result, true);
    }
}

/* From a callback, it does not wait, and leaves a plain timer of its own alone. */
void call_at_random(struct stress *stress, uint64_t *random, const struct record *from) {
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
