/* A sustained load, which a seed puts together from lanes, groups, posts, triggers, repeats and
 * urgent timers. It uses only the public API. */
#ifndef TESTS_LOAD_LOAD_H
#define TESTS_LOAD_LOAD_H

#include "tests/support/support.h"

enum {
    LANES_MOST = 8,
    SOURCES_MOST = SANITIZED ? 96 : 512, /* Of each kind. */
    CHILDREN_MOST = 16,
    LARGE_GROUP = SANITIZED ? 10000 : 40000,
};

/* What may have only a few turns while one callback is ready: a lane, or a timer. */
struct rival {
    _Atomic int64_t turns; /* The number of the watch, above the count of turns during it. */
};

/* A callback that is watched from when it is ready until it starts. */
struct watch {
    _Atomic int64_t ready;   /* The number of the latest that has become ready. */
    _Atomic int64_t started; /* The number of the latest that has started. */
    int64_t turns_most, releases_most;
    struct rival sweeps;
};

enum source_kind { REARMING, REPEATING, REQUEST, POST, TRIGGER, SOURCE_KINDS };

/* Something that keeps the service busy, with one firing pending at a time. */
struct source {
    struct load *load;
    uint64_t lane, flags;
    tick_timer timer;
    struct rival own, *rival;
    atomic_bool is_out; /* For a post: it has not run yet. */
};

struct load {
    struct rig rig;
    uint64_t random;
    int counts[SOURCE_KINDS];
    int lanes, children;
    struct source sources[SOURCE_KINDS][SOURCES_MOST];
    struct rival lane_rivals[LANES_MOST + 1];
    struct watch watch;
    atomic_bool ending;
    _Atomic int64_t callbacks;
    _Atomic int64_t unreleased; /* Children that have been started and not released. */
};

/* Draws a load for a rig that is open, and starts it. `load` is otherwise zeroed. */
void load_start(struct load *load, uint64_t seed);

/* Tops up the posts and triggers, and resets, disarms, cancels and replaces some timers. */
void load_stir(struct load *load);

/* Posts some work to the busy lanes, and waits for it. */
void load_join_fan_out(struct load *load);

/* Starts a group of LARGE_GROUP children, which fires at once. */
void load_fire_large_group(struct load *load);

/* The most timers that are live at once, but for a large group. */
int64_t load_size(const struct load *load);

/* Counts a turn of the rival's against the callback that is being watched. */
void watch_count(struct watch *watch, struct rival *rival, int64_t most, const char *what);

/* Starts a callback with these settings, and waits for it while the load is stirred. */
void watch_one(struct load *load, uint64_t lane, uint64_t flags);

#endif
