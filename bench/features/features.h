/* Workloads for what no peer offers: urgent timers, lanes, groups, drains and listing.
 * bench/README.md describes each. Only the steps of `group`, or of `parent`, can share a process.
 */
#ifndef BENCH_FEATURES_H
#define BENCH_FEATURES_H

#include "bench/host/pause.h"

/* In the default configuration. */
extern tick_service *service;

/* TICK_URGENT, or 0 in the variant "ordinary". */
extern uint64_t heartbeat_urgency;

void step_heartbeat_burst(const struct run *run);
void step_heartbeat_lanes(const struct run *run);
void step_heartbeat_blocked(const struct run *run);
void step_group(const struct run *run);
void step_group_end(const struct run *run);
void step_listing(const struct run *run);
void step_parent_each(const struct run *run);
void step_parent_shared(const struct run *run);
void step_one_timer(const struct run *run);
void step_light_lanes(const struct run *run);
void step_closed_loop(const struct run *run);
void step_drain(const struct run *run);

#endif
