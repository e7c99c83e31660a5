/* A script: what each thread of one run will do. */
#ifndef TESTS_SCHEDULE_SCRIPT_H
#define TESTS_SCHEDULE_SCRIPT_H

#include <tickpool.h>

#include "tests/schedule/scenario.h"

enum {
    TIMERS_MOST = 12,
    ACTORS_MOST = 3,
    LINES_MOST = 4,
};

/* Instants in a script are multiples of this, so that calls and deadlines collide. */
#define BEAT TICK_MS(10)

struct line {
    enum action action; /* 0: none. */
    tick_ns not_before;
    bool awaits_callback; /* Then waits for one to start, for a while. */
    uint32_t target;      /* Modulo the number of timers. */
    tick_spec spec;       /* For a start; `when` and `period` serve other actions too. */
    bool has_parent;
    unsigned conditions;
    tick_ns timeout;
    tick_ns until; /* For a drain. */
    bool asks_if_prevented;
    bool variant; /* A callback acts on its own timer. */
};

struct script {
    const struct scenario *scenario;
    enum driver driver;
    enum pool pool;
    tick_queue queue;
    size_t poll_limit, max_timers, max_posts;
    int callback_count; /* How many different functions the timers have. */
    uint32_t refusal_odds;
    struct line prelude[TIMERS_MOST];
    struct line actors[ACTORS_MOST][LINES_MOST];
    struct line callbacks[LINES_MOST]; /* One each, for the first few to run. */
};

void script_draw(struct script *script, const struct scenario *scenario, uint64_t seed);

#endif
