/* The sources of a load. Each delay is a nanosecond, so that a manual clock moves on too. */
#include "tests/load/load.h"

static void source_count(struct source *source) {
    struct load *load = source->load;
    load->callbacks++;
    if (!(source->flags & TICK_URGENT)) {
        watch_count(&load->watch, source->rival, load->watch.turns_most, "turns");
    }
}

static void rearm(void *arg, const tick_event *event) {
    struct source *source = arg;
    source_count(source);
    if (!source->load->ending) {
        tick_reset(event->service, event->timer, 1);
    }
}

static void repeat(void *arg, const tick_event *event) {
    struct source *source = arg;
    source_count(source);
    if (source->load->ending) {
        tick_disarm(event->service, event->timer);
    }
}

static void run_post(void *arg, const tick_event *event) {
    struct source *source = arg;
    (void)event;
    source_count(source);
    source->is_out = false;
}

static void release_child(void *arg, tick_end why) {
    struct load *load = arg;
    load->unreleased--;
    if (why == TICK_END_CANCELLED && !load->ending) {
        watch_count(&load->watch, &load->watch.sweeps, load->watch.releases_most, "releases");
    }
}

/* The group is armed last, so that it cannot end before it has its children. */
static void group_fire(struct load *load, tick_spec spec, int children, bool is_nested) {
    tick_service *service = load->rig.service;
    tick_timer group;
    spec.flags |= TICK_GROUP;
    spec.when = HOUR;
    CHECK_OK(tick_schedule(service, &spec, &group));
    tick_spec child = {never_fires, load, release_child, .when = TICK_NEVER, .parent = group};
    if (is_nested) {
        CHECK_OK(tick_group(service, group, NULL, NULL, &child.parent));
    }
    for (int i = 0; i < children; i++) {
        load->unreleased++;
        CHECK_OK(tick_schedule(service, &child, NULL));
    }
    CHECK_OK(tick_reset(service, group, 1));
}

static void request_end(void *arg, const tick_event *event);

static void request_start(struct source *source) {
    struct load *load = source->load;
    group_fire(load, (tick_spec){request_end, source, .lane = source->lane}, load->children,
               load->children % 2);
}

static void request_end(void *arg, const tick_event *event) {
    struct source *source = arg;
    (void)event;
    source_count(source);
    if (!source->load->ending) {
        request_start(source);
    }
}

static void source_start(struct source *source, enum source_kind kind) {
    const bool is_urgent = source->flags & TICK_URGENT;
    const tick_spec spec = {kind == REARMING ? rearm : repeat,
                            source,
                            .when = 1,
                            .period = kind == REARMING ? 0
                                      : is_urgent      ? TICK_MS(2)
                                                       : TICK_US(20),
                            .lane = source->lane,
                            .flags = source->flags | TICK_REUSABLE};
    if (kind == REQUEST) {
        request_start(source);
    } else if (kind == TRIGGER) {
        const tick_spec idle = {run_post, source, .lane = source->lane, .flags = TICK_DISARMED};
        CHECK_OK(tick_schedule(source->load->rig.service, &idle, &source->timer));
    } else if (kind != POST) {
        CHECK_OK(tick_schedule(source->load->rig.service, &spec, &source->timer));
    }
}

/* With one worker or none, timers keep deadline order, so a lane's backlog does not take turns. */
static bool lanes_take_turns(const struct rig *rig, enum source_kind kind) {
    const bool goes_to_worker =
        kind >= POST && rig->venue == VENUE_ONE_WORKER && rig->driver != TICK_DRIVER_MANUAL;
    return (MANY_THREADS & ONLY(rig->venue)) || goes_to_worker;
}

void load_start(struct load *load, uint64_t seed) {
    uint64_t *random = &load->random;
    *random = seed;
    load->lanes = 1 + (int)random_below(random, LANES_MOST);
    load->children = 1 + (int)random_below(random, CHILDREN_MOST);
    for (int kind = 0; kind < SOURCE_KINDS; kind++) {
        load->counts[kind] =
            random_one_in(random, 4) ? 1 : 1 + (int)random_below(random, SOURCES_MOST);
    }
    /* The bounds that docs/design.md states. */
    load->watch.turns_most = 2 + 3 * RIG_THREADS;
    load->watch.releases_most = (3 + RIG_THREADS) * 1024 + 2 * load_size(load) + 4096;
    for (int kind = 0; kind < SOURCE_KINDS; kind++) {
        const int64_t in_lanes = random_below(random, 3); /* None, half or all. */
        for (int i = 0; i < load->counts[kind]; i++) {
            struct source *source = &load->sources[kind][i];
            const bool has_lane = random_below(random, 2) < in_lanes;
            source->load = load;
            source->lane = has_lane ? 1 + (uint64_t)random_below(random, load->lanes) : 0;
            source->flags =
                kind == REPEATING && i < 4 && random_one_in(random, 2) ? TICK_URGENT : 0;
            source->rival = has_lane && lanes_take_turns(&load->rig, kind)
                                ? &load->lane_rivals[source->lane]
                                : &source->own;
            source_start(source, kind);
        }
    }
}

void load_stir(struct load *load) {
    tick_service *service = load->rig.service;
    for (int i = 0; i < load->counts[POST]; i++) {
        struct source *post = &load->sources[POST][i];
        if (!atomic_exchange(&post->is_out, true)) {
            CHECK_OK(tick_post(service, post->lane, run_post, post, NULL));
        }
    }
    for (int i = 0; i < load->counts[TRIGGER]; i++) {
        CHECK_OK(tick_trigger(service, load->sources[TRIGGER][i].timer));
    }
    const int64_t disarmed = random_below(&load->random, load->counts[TRIGGER]);
    const int error = tick_disarm_wait(service, load->sources[TRIGGER][disarmed].timer, 0, NULL);
    CHECK(error == 0 || error == -ETIMEDOUT);
    for (enum source_kind kind = REARMING; kind <= REPEATING; kind++) {
        struct source *source =
            &load->sources[kind][random_below(&load->random, load->counts[kind])];
        if (random_one_in(&load->random, 2)) {
            CHECK_OK(tick_reset(service, source->timer, 1));
        } else {
            tick_cancel(service, source->timer);
            source_start(source, kind);
        }
    }
}

static void count_part(void *parts, const tick_event *event) {
    (void)event;
    ++*(atomic_int *)parts;
}

void load_join_fan_out(struct load *load) {
    tick_service *service = load->rig.service;
    atomic_int parts = 0;
    tick_spec part = {count_part, &parts, .flags = TICK_POSTED};
    tick_timer last = {0};
    CHECK_OK(tick_group(service, (tick_timer){0}, NULL, NULL, &part.parent));
    for (int i = 0; i < load->children; i++) {
        part.lane = (uint64_t)random_below(&load->random, load->lanes + 1);
        CHECK_OK(tick_schedule(service, &part, &last));
    }
    CHECK_OK(tick_wait(service, last, PATIENCE));
    CHECK_OK(tick_group_wait(service, part.parent, PATIENCE));
    CHECK_EQ(parts, load->children);
    tick_cancel(service, part.parent);
}

void load_fire_large_group(struct load *load) {
    group_fire(load, (tick_spec){.lane = (uint64_t)random_below(&load->random, 2)}, LARGE_GROUP,
               false);
}

int64_t load_size(const struct load *load) {
    return load->counts[REARMING] + load->counts[REPEATING] + load->counts[POST] +
           load->counts[TRIGGER] +
           (int64_t)(load->counts[REQUEST] + RIG_THREADS) * (load->children + 2);
}
