/* What a run knows of its timers, for the files that call the service and check what it does. */
#ifndef TESTS_SCHEDULE_RECORD_H
#define TESTS_SCHEDULE_RECORD_H

#include "tests/schedule/machine/races.h"
#include "tests/schedule/script.h"

enum {
    LANES = 5,
    ALL_TIMERS = (1 << TIMERS_MOST) - 1,
    FIRINGS_MOST = 3, /* Then a timer cancels itself, so that the run comes to rest. */
};

#define EACH_TIMER(name)                                                                           \
    struct timer *(name) = run.timers;                                                             \
    (name) < run.timers + run.count;                                                               \
    (name)++

/* Stands for `arg`: freed as soon as the contract says that it may be. */
struct data {
    int own;    /* Written by the timer's callback. */
    int shared; /* Read by its descendants' callbacks and releases. */
};

/* What is written for a timer's callbacks and by them, and lasts as long as the run. */
struct letters {
    int in_lane[LANES]; /* What each lane's callbacks share with no lock. */
    int from_trigger[TIMERS_MOST][THREADS_MOST]; /* By each thread's first trigger. */
    int from_firing[TIMERS_MOST][FIRINGS_MOST];
    int from_release[TIMERS_MOST];
};

struct arming {
    tick_ns deadline, made_at;
    bool is_post;
    int thread, poll;
    uint32_t rank;
};

struct timer {
    uint32_t bit, ancestors;
    tick_spec spec;
    tick_timer handle;
    struct knowledge started;
    uint32_t starter; /* A bit for the thread that is inside its start. */
    bool accepted;
    struct data *data;
    int calls_begun, calls_ended, firings, returns, releases;
    uint32_t triggerers;                 /* A bit for each thread that has triggered it. */
    uint32_t triggered_at[THREADS_MOST]; /* The rank at which its first trigger ended, or 0. */

    bool running, blocked, on_urgent_thread;
    tick_ns fired_for; /* The deadline of its latest firing. */

    struct arming arming;
    bool undisturbed; /* It is known to be pending for that arming. */
    bool overdue;     /* It is urgent, and has been left waiting for nothing but its lane. */
    int overtaken;    /* By so many of that lane since. */
};

/* A running callback. */
struct inside {
    struct timer *timer;
    const tick_event *event;
};

extern struct record {
    const struct script *script;
    tick_service *service;
    struct timer timers[TIMERS_MOST];
    int count, firings;
    int expiries; /* Firings of groups that have no callback. */
    struct letters *letters;
    bool may_destroy;
    struct knowledge ending; /* The main thread waits on this for the run's ending. */
    bool lane_is_busy[LANES];
    bool stopping, stopped, stop_has_succeeded;
    struct {
        int started, fired, prevented;
    } churn;
} run;

static inline bool timer_is(const struct timer *timer, uint64_t any_of) {
    return (timer->spec.flags & any_of) != 0;
}

/* Its one call is a trigger that found it idle, so its place among the posts is known. */
static inline bool timer_is_fresh_work(const struct timer *timer) {
    return timer->triggerers != 0 && timer->calls_begun == 1 && timer_is(timer, TICK_DISARMED) &&
           !timer_is(timer, TICK_DIRECT);
}

static inline int timer_number(const struct timer *timer) {
    return __builtin_ctz(timer->bit);
}

/* A write that nothing but the service orders. */
void touch(int *word);

void data_create(struct timer *timer);
void data_use(const struct timer *timer);
void data_use_ancestors(const struct timer *timer);
void data_free(struct timer *timer);

/* The caller has been told that the service is done with the timer and its descendants. */
void expect_gone(struct timer *timer);

/* The caller has been told that the timer's first so many callbacks have returned. */
void expect_returned(const struct timer *timer, int firings);

/* Tells the main thread, as a host's lock would, that the run's ending has come. */
void allow_destroy(void);

#endif
