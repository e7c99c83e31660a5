/* What the parts of the stress run share: the record of each timer, and the run's accounts. */
#ifndef TESTS_STRESS_RECORD_H
#define TESTS_STRESS_RECORD_H

#include "tests/stress/stress.h"
#include "tests/support/random.h"

#define NEAR TICK_MS(25)           /* The longest delay that is waited for. */
#define NEAR_PER_TIMER TICK_US(10) /* Few timers are called often, so they have to fire soon. */
#define FAR TICK_S(3600)

enum { THREADS = 3, LANES = 4, MOST_RUNS = 12, STREAM_POSTS = 16 };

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
    tick_spec
        spec; /* With no release, it is a plain tick_after or tick_post, and stays one-shot. */
    uint64_t random; /* The callback's. Plain, like `runs`: the service alone orders them. */
    int runs;
    atomic_int armings;           /* Raised before each, so never too low. */
    atomic_bool may_repeat;       /* Raised before it is given a period. */
    _Atomic tick_ns not_before;   /* The earliest deadline that it was ever given. */
    struct record *parent;        /* Held until the release. */
    _Atomic tick_ns ended_by;     /* Of a group: when a cancel of it returned, or TICK_NEVER. */
    atomic_bool running, settled; /* Settled: released, or if plain, fired or prevented. */
};

struct lane {
    atomic_bool busy;
    uint64_t runs; /* Plain. */
};

/* One thread's posts of one urgency to one lane. */
struct stream {
    struct stress *stress;
    uint64_t lane;
    tick_timer timers[STREAM_POSTS]; /* A ring of those that have yet to run. */
    uint64_t posted;
    _Atomic uint64_t served;
};

struct caller {
    struct stress *stress;
    struct task task;
    struct stream streams[2 * LANES]; /* The odd ones are urgent. */
};

struct stress {
    struct stress_plan plan;
    tick_service *service;
    struct record *records;
    struct lane lanes[LANES + 1];
    bool steps_wall_clock; /* Then that is never more than the horizon ahead of the other. */
    atomic_bool calm;
    _Atomic uint64_t seeds, calls;
    _Atomic uint64_t scheduled, refused, fired, missed, prevented;
    _Atomic uint64_t perhaps_prevented; /* tick_cancel does not say, if the callback is running. */
};

static inline bool is_plain(const struct record *record) {
    return record->spec.release == NULL;
}

static inline bool is_on_wall_clock(const struct record *record) {
    return record->spec.flags & TICK_WALL_CLOCK;
}

/* Now plus `delay`, on the timer's clock. */
static inline tick_ns record_deadline(const struct record *record, tick_ns delay) {
    const tick_service *service = record->stress->service;
    if (!is_on_wall_clock(record)) {
        return tick_deadline(service, delay);
    }
    const tick_ns now = tick_wall_now(service);
    return delay < TICK_NEVER - now ? now + delay : TICK_NEVER;
}

/* The timer is known to have ended by then, with a group; or TICK_NEVER. */
static inline tick_ns record_ended_by(const struct record *record) {
    tick_ns earliest = TICK_NEVER;
    for (; record != NULL; record = record->parent) {
        const tick_ns ended_by = record->ended_by;
        earliest = ended_by < earliest ? ended_by : earliest;
    }
    return earliest;
}

static inline void lane_enter(struct stress *stress, uint64_t lane) {
    CHECK(lane == 0 || !SWAP(stress->lanes[lane].busy, true));
}

static inline void lane_leave(struct stress *stress, uint64_t lane) {
    if (lane != 0) {
        stress->lanes[lane].runs++;
        SWAP(stress->lanes[lane].busy, false);
    }
}

static inline bool hold_published(struct record *record) {
    int holds = record->holds;
    return holds > PUBLISHED && (holds & PUBLISHED) &&
           atomic_compare_exchange_strong(&record->holds, &holds, holds + HOLD);
}

static inline bool claim_free(struct record *record) {
    int holds = record->holds;
    return holds <= PUBLISHED && atomic_compare_exchange_strong(&record->holds, &holds, 2 * HOLD);
}

static inline void let_go(struct record *record) {
    atomic_fetch_sub_explicit(&record->holds, HOLD, memory_order_release);
}

static inline void settle(struct record *record) {
    CHECK(!PEEK(record->running));
    CHECK(!SWAP(record->settled, true));
    let_go(record);
}

static inline void check_result(const struct stress *stress, int result, bool allowed) {
    const bool excused = (result == -ECANCELED && stress->plan.stop) ||
                         (result == -ENOMEM && stress->plan.failing && allowed);
    CHECK_OK(excused ? 0 : result);
}

static inline void note_refusal(struct stress *stress, int result) {
    BUMP(stress->refused, result == -EAGAIN);
    check_result(stress, result == -EAGAIN && stress->plan.capped ? 0 : result, true);
}

static inline tick_ns horizon(const struct stress *stress) {
    const tick_ns scaled = stress->plan.timers * NEAR_PER_TIMER;
    return scaled < NEAR ? scaled : NEAR;
}

/* ---- calls.c ---- All but the first need the record held. */

/* Starts or changes a timer. `from` is the record whose callback is calling, or null. */
void call_at_random(struct stress *stress, uint64_t *random, const struct record *from);
void call_cancel_wait(struct record *record, tick_ns timeout);
void call_set_period(struct record *record, tick_ns period);

/* ---- watchers.c ---- */

void call_watchers(const struct record *record, uint64_t *random);

/* ---- streams.c ---- For the caller's own thread. */

void streams_post(struct caller *caller, uint64_t *random);
void streams_drain(const struct caller *caller, uint64_t *random);
bool streams_are_served(const struct caller *caller);

#endif
