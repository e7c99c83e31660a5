/* Inputs that try to make a service grow, stall or slow down. bench/README.md describes each.
 * Each needs a process of its own. */
#ifndef BENCH_OVERLOAD_H
#define BENCH_OVERLOAD_H

#include "bench/host/pause.h"

/* Creates the service under test. In the variant "polled", a thread of the host's polls it. */
tick_service *service_start(tick_config config);

/* The same, followed by pause_begin. */
tick_service *service_watched(tick_config config);

void step_mixed(const struct run *run);
void step_spike(const struct run *run);
void step_idle_polled(const struct run *run);
void step_no_memory(const struct run *run);
void step_lanes(const struct run *run);
void step_dead(const struct run *run);
void step_near(const struct run *run);
void step_histogram(const struct run *run);
void step_past_threads(const struct run *run);
void step_waiters(const struct run *run);

#endif
