/* Random operations on the manual clock, under every tick_queue, against a model: an array of the
 * due timers, sorted by deadline and then by arming. */
#define EVERY_KIND
#include "tests/support/support.h"

#include <stdlib.h>

enum { ROUNDS = IS_SLOW ? 8 : 40, WINDOW_SLOTS = 300 };

struct model;

struct entry {
    struct model *model;
    tick_timer timer;
    tick_ns deadline;
    uint64_t arming; /* 0 unless pending. */
    bool reusable;
};

/* A place in the expected sequence. It lapses if its entry is armed again or cancelled. */
struct place {
    tick_ns deadline;
    uint64_t arming;
    struct entry *entry;
};

struct plan {
    tick_ns (*pick)(struct model *model); /* A deadline that has not passed. */
    int timers;
    int workers; /* With any, callbacks only check: ties are ordered within one thread alone. */
    uint64_t lane;
};

struct model {
    struct plan plan;
    tick_service *service;
    uint64_t random;
    struct entry *entries;
    uint64_t armings;
    size_t pending;
    tick_ns now;
    tick_ns target; /* Where the clock is going. */
    bool moving, jumping;
    struct place *due; /* While moving: places `next` to `end` are still to fire. */
    size_t next, end;
    int fired;
};

static int compare_places(const void *left, const void *right) {
    const struct place *a = left;
    const struct place *b = right;
    if (a->deadline != b->deadline) {
        return a->deadline < b->deadline ? -1 : 1;
    }
    return (a->arming > b->arming) - (a->arming < b->arming);
}

static struct place place_of(struct entry *entry) {
    return (struct place){entry->deadline, entry->arming, entry};
}

/* Steps over lapsed places, and tells whether a firing is still expected. */
static bool expects_more(struct model *model) {
    while (model->next < model->end &&
           model->due[model->next].arming != model->due[model->next].entry->arming) {
        model->next++;
    }
    return model->next < model->end;
}

static void note_armed(struct model *model, struct entry *entry, tick_ns deadline) {
    model->pending += entry->arming == 0;
    entry->deadline = deadline;
    entry->arming = ++model->armings;
    if (model->moving && deadline <= model->target) {
        /* A callback did this, so the place that it fired from is free: shift into that. */
        size_t at = --model->next;
        for (; at + 1 < model->end && model->due[at + 1].deadline <= deadline; at++) {
            model->due[at] = model->due[at + 1];
        }
        model->due[at] = place_of(entry);
    }
}

static void note_idle(struct model *model, struct entry *entry) {
    model->pending -= entry->arming != 0;
    entry->arming = 0;
}

static struct entry *any_entry(struct model *model) {
    return &model->entries[random_below(&model->random, model->plan.timers)];
}

static tick_ns choose_deadline(struct model *model, const struct entry *entry) {
    const struct entry *other = any_entry(model);
    const int64_t choice = random_below(&model->random, 16);
    if (choice == 0 && entry->deadline >= model->now) {
        return entry->deadline;
    }
    if (choice == 1 && other->deadline >= model->now) {
        return other->deadline;
    }
    /* Not from a callback: a new arming need not overtake what was already found due. */
    if (choice == 2 && !model->moving) {
        return model->now - random_magnitude(&model->random, HOUR);
    }
    return model->plan.pick(model);
}

static void on_fire(void *arg, const tick_event *event);

static void start_entry(struct model *model, struct entry *entry, tick_ns deadline) {
    entry->reusable = random_one_in(&model->random, 4);
    const tick_spec spec = {.callback = on_fire,
                            .arg = entry,
                            .when = deadline,
                            .lane = model->plan.lane,
                            .flags = TICK_ABSOLUTE | (entry->reusable ? TICK_REUSABLE : 0)};
    CHECK_OK(tick_schedule(model->service, &spec, &entry->timer));
    note_armed(model, entry, deadline);
}

static void operate(struct model *model, struct entry *entry) {
    const bool pending = entry->arming != 0;
    tick_ns deadline = 0;
    CHECK_EQ(tick_is_pending(model->service, entry->timer, &deadline), pending);
    CHECK(!pending || deadline == entry->deadline);
    deadline = choose_deadline(model, entry);
    const int64_t choice = random_below(&model->random, 8);
    if (choice == 0) {
        CHECK_EQ(tick_disarm(model->service, entry->timer), pending);
        note_idle(model, entry);
    } else if (choice <= 2 || !(pending || entry->reusable)) {
        CHECK_EQ(tick_cancel(model->service, entry->timer), pending);
        note_idle(model, entry);
        start_entry(model, entry, deadline);
    } else {
        CHECK_OK(tick_reset_at(model->service, entry->timer, deadline, 0));
        note_armed(model, entry, deadline);
    }
}

static void on_fire(void *arg, const tick_event *event) {
    struct entry *entry = arg;
    struct model *model = entry->model;
    CHECK(expects_more(model));
    const struct place expected = model->due[model->next++];
    CHECK_EQ(event->deadline, expected.deadline);
    CHECK_EQ(entry->arming, expected.arming);
    CHECK_EQ(event->timer.id, entry->timer.id);
    if (!model->jumping && expected.deadline > model->now) {
        model->now = expected.deadline;
    }
    CHECK_EQ(tick_now(event->service), model->now);
    note_idle(model, entry);
    model->fired++;
    if (model->plan.workers == 0 && random_one_in(&model->random, 32)) {
        operate(model, random_one_in(&model->random, 4) ? entry : any_entry(model));
    }
}

static void move_clock(struct model *model, tick_ns target) {
    model->next = model->end = 0;
    for (int i = 0; i < model->plan.timers; i++) {
        if (model->entries[i].arming != 0 && model->entries[i].deadline <= target) {
            model->due[model->end++] = place_of(&model->entries[i]);
        }
    }
    qsort(model->due, model->end, sizeof *model->due, compare_places);
    const tick_ns duration = target - model->now;
    model->target = target;
    model->fired = 0;
    model->moving = true;
    model->jumping = random_one_in(&model->random, 3);
    model->now = model->jumping ? target : model->now;
    const int ran = (model->jumping ? tick_jump : tick_advance)(model->service, duration);
    model->moving = false;
    model->now = target;
    CHECK(!expects_more(model));
    CHECK_EQ(ran, model->fired);
    CHECK_EQ(tick_now(model->service), target);
    CHECK_EQ(tick_pending_count(model->service), model->pending);
}

static tick_ns earliest_deadline(const struct model *model) {
    tick_ns earliest = TICK_NEVER;
    for (int i = 0; i < model->plan.timers; i++) {
        if (model->entries[i].arming != 0 && model->entries[i].deadline < earliest) {
            earliest = model->entries[i].deadline;
        }
    }
    return earliest;
}

/* On or beside the earliest of a few deadlines, so that a small or a large share comes due. */
static tick_ns choose_target(struct model *model) {
    tick_ns target = CENTURY;
    for (int64_t i = random_magnitude(&model->random, 128); i >= 0; i--) {
        const tick_ns deadline = any_entry(model)->deadline;
        target = deadline > model->now && deadline < target ? deadline : target;
    }
    target += random_below(&model->random, 3) - 1;
    return target > model->now ? target : model->now;
}

static void run_model(struct plan plan, tick_queue queue, uint64_t seed) {
    struct model model = {
        .plan = plan,
        .service = MANUAL_SERVICE(.queue = queue, .workers = plan.workers),
        .random = seed,
        .entries = NEW(struct entry, (size_t)plan.timers),
        .due = NEW(struct place, (size_t)plan.timers),
    };
    for (int i = 0; i < plan.timers; i++) {
        model.entries[i].model = &model;
        start_entry(&model, &model.entries[i], plan.pick(&model));
    }
    for (int round = 0; round < ROUNDS; round++) {
        test_case("queue %d, round %d", (int)queue, round);
        for (int64_t i = random_magnitude(&model.random, INT64_C(2) * plan.timers); i > 0; i--) {
            operate(&model, any_entry(&model));
        }
        if (random_one_in(&model.random, 2)) {
            CHECK_EQ(tick_next_deadline(model.service), earliest_deadline(&model));
        }
        move_clock(&model, choose_target(&model));
    }
    move_clock(&model, 2 * CENTURY + HOUR);
    service_close(model.service);
}

/* The same seed gives each queue the same operations, and so the same sequence to match. */
static void check_every_queue(struct plan plan, uint64_t seed) {
    for (int queue = 0; queue < QUEUES; queue++) {
        run_model(plan, queue, seed);
    }
}

static tick_ns later_by(const struct model *model, tick_ns delay) {
    return delay < TICK_NEVER - model->now ? model->now + delay : TICK_NEVER;
}

static tick_ns pick_any_magnitude(struct model *model) {
    return later_by(model, random_magnitude(&model->random, CENTURY));
}

static tick_ns pick_far(struct model *model) {
    return later_by(model, random_below(&model->random, CENTURY));
}

static tick_ns pick_in_window(struct model *model) {
    const tick_ns slot = model->now / TICK_S(1) + 1 + random_below(&model->random, WINDOW_SLOTS);
    const bool on_the_second = random_one_in(&model->random, 2);
    return TICK_S(slot) + (on_the_second ? 0 : random_below(&model->random, TICK_S(1)));
}

/* A power of two from now, or the next multiple of it, give or take a nanosecond. */
static tick_ns pick_beside_a_power_of_two(struct model *model) {
    const tick_ns power = INT64_C(1) << random_below(&model->random, 63);
    const tick_ns delay = power - (random_one_in(&model->random, 2) ? model->now % power : 0);
    return later_by(model, delay + random_below(&model->random, 3) - 1);
}

/* One of the next two whole hours: exactly, within nanoseconds, or within a millisecond. */
static tick_ns pick_in_a_burst(struct model *model) {
    const tick_ns widths[] = {1, 4, TICK_MS(1)};
    const tick_ns hour = model->now / HOUR + 1 + random_below(&model->random, 2);
    return hour * HOUR + random_below(&model->random, widths[hour % (tick_ns)COUNT(widths)]);
}

TEST(order, a_few_timers_match_the_model) {
    uint64_t random = SEED();
    for (int timers = 1; timers <= 64; timers *= 2) {
        check_every_queue((struct plan){.pick = pick_any_magnitude, .timers = timers},
                          random_next(&random));
    }
}

TEST(order, delays_from_a_nanosecond_to_a_century_match_the_model) {
    check_every_queue((struct plan){.pick = pick_any_magnitude, .timers = 2 * CROWD}, SEED());
}

TEST(order, timers_years_apart_match_the_model) {
    check_every_queue((struct plan){.pick = pick_far, .timers = CROWD}, SEED());
}

TEST(order, a_window_of_300_one_second_slots_matches_the_model) {
    check_every_queue((struct plan){.pick = pick_in_window, .timers = 2 * CROWD}, SEED());
}

TEST(order, deadlines_on_and_beside_every_power_of_two_match_the_model) {
    check_every_queue((struct plan){.pick = pick_beside_a_power_of_two, .timers = 2 * CROWD},
                      SEED());
}

TEST(order, bursts_of_equal_and_nearly_equal_deadlines_match_the_model) {
    check_every_queue((struct plan){.pick = pick_in_a_burst, .timers = CROWD + SCALED(30000)},
                      SEED());
}

TEST(order, one_worker_runs_callbacks_in_the_order_of_the_model) {
    check_every_queue((struct plan){.pick = pick_in_a_burst, .timers = CROWD / 2, .workers = 1},
                      SEED());
}

TEST(order, a_lane_runs_callbacks_in_the_order_of_the_model) {
    check_every_queue(
        (struct plan){.pick = pick_in_a_burst, .timers = CROWD / 2, .workers = 3, .lane = 1},
        SEED());
}

MANUAL_TEST(order, a_reset_to_the_same_deadline_goes_behind_its_equals) {
    const struct probe *first = START(service, .when = 10);
    const struct probe *moved_up = START(service, .when = 5);
    const struct probe *second = START(service, .when = 10);
    CHECK_OK(tick_reset_at(service, moved_up->timer, 10, 0));
    CHECK_OK(tick_reset_at(service, first->timer, 10, 0));
    CHECK_EQ(tick_advance(service, 10), 3);
    CHECK(second->firings[0].order < moved_up->firings[0].order);
    CHECK(moved_up->firings[0].order < first->firings[0].order);
}

struct procession {
    tick_timer *timers;
    int next;
    atomic_int fired;
};

static void check_is_next(void *arg, const tick_event *event) {
    struct procession *procession = arg;
    CHECK_EQ(event->timer.id, procession->timers[procession->next++].id);
    atomic_fetch_add_explicit(&procession->fired, 1, memory_order_relaxed);
}

/* Deadlines never fall from one arming to the next, so no timer has another to overtake. */
static void check_procession(tick_service *service, uint64_t lane) {
    struct procession *procession = NEW(struct procession, 1);
    procession->timers = NEW(tick_timer, CROWD);
    const tick_ns first = tick_deadline(service, TICK_US(500));
    for (int i = 0; i < CROWD; i++) {
        const tick_spec spec = {.callback = check_is_next,
                                .arg = procession,
                                .when = first + TICK_US(i - i % 500),
                                .lane = lane,
                                .flags = TICK_ABSOLUTE};
        CHECK_OK(tick_schedule(service, &spec, &procession->timers[i]));
    }
    AWAIT(procession->fired == CROWD);
}

RIG_TEST(order, holds_in_real_time_on_one_thread, ALL, ~MANY_THREADS) {
    check_procession(service, 0);
}

RIG_TEST(order, holds_in_real_time_within_a_lane, ALL, ALL) {
    check_procession(service, 1);
}
