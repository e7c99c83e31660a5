/* A probe is a timer that records what happens to it, and checks what holds for every timer: never
 * early, never overlapping itself, released once and only after its last callback. */
#ifndef TESTS_SUPPORT_PROBE_H
#define TESTS_SUPPORT_PROBE_H

#include "tests/support/sync.h"

enum { PROBE_HISTORY = 12 };

struct probe;

/* What a probe does besides recording. */
struct script {
    void (*on_fire)(struct probe *probe);
    void (*on_release)(struct probe *probe);
    void *context;
    bool hold; /* The callback waits for the gate, before on_fire. */
};

struct firing {
    tick_ns deadline;
    tick_ns now;
    uint64_t missed;
    int thread;
    int order;    /* Rises with each firing of any probe. */
    bool current; /* tick_is_current, after the gate and on_fire. */
};

struct probe {
    struct script script;
    tick_service *service;
    tick_timer timer;
    struct latch gate;
    atomic_int started, finished, released;
    struct firing firings[PROBE_HISTORY]; /* The first ones. */
    tick_end why;
    int release_thread;
    struct task advance; /* From probe_enter to probe_leave. */
    tick_ns advance_by;
};

/* Starts a probe, which lasts until the test ends. The arguments are fields of tick_spec, in which
 * `.arg` may be a SCRIPT. */
#define START(service, ...) probe_start(service, (tick_spec){__VA_ARGS__})
#define SCRIPT(...) (&(struct script){__VA_ARGS__})
#define HELD SCRIPT(.hold = true)

struct probe *probe_start(tick_service *service, tick_spec spec);

/* Starts a probe and waits for it to fire and end. */
const struct probe *fire_one(tick_service *service, tick_ns delay);

/* The deadline, or NOT_PENDING. */
#define NOT_PENDING INT64_MIN
tick_ns probe_deadline(const struct probe *probe);

/* For a script: waits for the gate. */
void probe_hold(struct probe *probe);

/* For a task: cancels the probe `arg`, and returns what tick_cancel does. */
int probe_cancel(void *arg);

/* For a script: arms the timer again with no delay, for as long as that is accepted. */
void probe_rearm(struct probe *probe);

/* For a script's on_fire: ends the thread. */
void probe_exit_thread(struct probe *probe);

/* Advances the manual clock on another thread, and returns while the callback is held. */
void probe_enter(struct probe *probe, tick_ns duration);

/* Lets the callback go on, and returns the result of that tick_advance. */
int probe_leave(struct probe *probe);

/* The probe has been released for this reason, after that many firings. */
#define CHECK_ENDED(probe, reason, firings)                                                        \
    (CHECK_EQ((probe)->released, 1), CHECK_EQ((probe)->why, reason),                               \
     CHECK_EQ((probe)->started, firings))

/* The probe has fired for exactly these deadlines. */
#define CHECK_FIRED(probe, ...)                                                                    \
    probe_check_fired(probe, (const tick_ns[]){__VA_ARGS__},                                       \
                      COUNT(((const tick_ns[]){__VA_ARGS__})), __FILE__, __LINE__)

void probe_check_fired(const struct probe *probe, const tick_ns *deadlines, size_t count,
                       const char *file, int line);

/* Callbacks for timers too many to probe. The first counts into an atomic_int. */
void count_firing(void *arg, const tick_event *event);
void never_fires(void *arg, const tick_event *event);
void do_nothing(void *arg, const tick_event *event);

/* For config.watchdog. */
void never_reports(void *context, tick_timer timer, tick_callback callback, tick_ns elapsed);

/* Starts `count` timers from `spec`, each `step` later than the one before, and returns their
 * handles, which last until the test ends. */
tick_timer *start_many(tick_service *service, int count, tick_spec spec, tick_ns step);

#endif
