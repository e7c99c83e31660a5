/* A program that uses tickpool directly, for the workloads that no peer runs. It needs nothing
 * newer than version 0.1.0, so that it can be linked against that for comparison. */
#ifndef BENCH_HOST_H
#define BENCH_HOST_H

#include <tickpool.h>

#include "bench/harness/crew.h"
#include "bench/harness/firing.h"

/* How long a slow callback spins. */
#define CALLBACK_TIME (2 * US)

tick_service *service_create(tick_config config);

/* One tick_poll(service, 64). */
void poll_once(tick_service *service);

/* Polls whenever the service's descriptor is readable, until `deadline`. */
void poll_until(tick_service *service, int64_t deadline);

/* The longest that poll_once has taken, or 0 if there was none. */
int64_t poll_longest(void);

tick_stats stats_of(const tick_service *service);

/* Callbacks that pass their argument to timer_fired: at once, and after CALLBACK_TIME. */
void fire_quickly(void *arg, const tick_event *event);
void fire_slowly(void *arg, const tick_event *event);

/* Timers made from `spec`, but due at random up to `spread` later. If it has a lane, each gets one
 * of its own. */
struct population {
    tick_service *service;
    tick_spec spec;
    int64_t spread;
    size_t count;
    tick_timer *handles; /* Where to store them, or null. */
};

void population_arm(const struct population *population);

/* Arms them for an instant soon after the last is armed, and returns that. */
int64_t population_arm_soon(const struct run *run, struct population *population);

/* `count` timers that never come due during a step. */
struct population population_far(tick_service *service, size_t count);

#endif
