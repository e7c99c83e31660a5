/* Measures how long a service stalls, beside how long the machine does. Once in a process. */
#ifndef BENCH_PAUSE_H
#define BENCH_PAUSE_H

#include "bench/host/host.h"

/* Starts an idle thread that wakes each millisecond, and unless `service` is null, a direct timer
 * that does the same. */
void pause_begin(tick_service *service);

/* Stops both. Records the longest gap of each, as "idle" and "heartbeat", and if there were polls,
 * the longest as "poll". */
void pause_end(const struct run *run);

#endif
