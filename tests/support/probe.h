/* A probe is a timer that records what happens to it, and checks what holds for every timer: never
 * early, never overlapping itself, released once and only after its last callback.
 *
 * The library has a shorter path for a timer with no options, and another if it has no release
 * either. So there are three kinds of probe: with a release, which is the default; with an option
 * as well, a leeway of 1 ns; and plain, with a release only if its script has an on_release. */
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
    tick_ns now; /* On the timer's clock. */
    uint64_t missed;
    int thread;
    int order;    /* Rises with each firing of any probe. */
    bool current; /* tick_is_current, after the gate and on_fire. */
};

struct probe {
    struct script script;
    tick_service *service;
    tick_timer timer;
    bool has_release, on_wall_clock;
    struct latch gate;
    atomic_int started, finished, released;
    struct firing firings[PROBE_HISTORY]; /* The first ones. */
    tick_end why;
    int release_thread;
    int release_order;   /* On the scale of firing.order. */
    struct task advance; /* From probe_enter to probe_leave. */
    tick_ns advance_by;
};

/* Starts a probe, which lasts until the test ends. The arguments are fields of tick_spec, in which
 * `.arg` may be a SCRIPT. */
#define START(service, ...) probe_start(service, (tick_spec){__VA_ARGS__})
#define SCRIPT(...) (&(struct script){__VA_ARGS__})
#define HELD SCRIPT(.hold = true)

struct probe *probe_start(tick_service *service, tick_spec spec);

/* A probe that is started with tick_group, and always has a release. `parent` may be null. */
struct probe *probe_group(tick_service *service, const struct probe *parent);

/* Runs a test's body with the default kind of probe, then with each other kind that would have made
 * a difference. */
void probes_of_every_kind(void (*body)(void));

/* For a test that is about releases, or looks at a probe after the destroy: none will be plain. */
void probes_need_releases(void);

/* Whether its release has begun. If it has none: whether it has ended, and is not running. */
bool probe_ended(const struct probe *probe);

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

/* The probe has ended after that many firings. If it has a release, that was given this reason. */
#define CHECK_ENDED(probe, reason, firings)                                                        \
    probe_check_ended(probe, reason, firings, __FILE__, __LINE__)

void probe_check_ended(const struct probe *probe, tick_end why, int firings, const char *file,
                       int line);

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

/* Releases for the same. The first counts into an atomic_int. */
void count_end(void *arg, tick_end why);
void never_ends(void *arg, tick_end why);

/* For config.watchdog. */
void never_reports(void *context, tick_timer timer, tick_callback callback, tick_ns elapsed);

/* Starts `count` timers from `spec`, each `step` later than the one before, and returns their
 * handles, which last until the test ends. */
tick_timer *start_many(tick_service *service, int count, tick_spec spec, tick_ns step);

#endif
