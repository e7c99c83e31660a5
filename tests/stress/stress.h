/* Seeded random calls on one service, from several threads and from its callbacks. Checks that no
 * timer is early or lost, that no timer or lane overlaps itself, that nothing runs after a cancel
 * or a release, that each release comes once and a group's after its descendants', that a thread's
 * posts to a lane keep their order, and that the stats balance. */
#ifndef TESTS_STRESS_STRESS_H
#define TESTS_STRESS_STRESS_H

#include "tests/support/rig.h"

struct stress_plan {
    uint64_t seed;
    tick_ns duration;
    int timers;             /* The fewer, the more often two threads meet on one. */
    bool stop;              /* Stops the service in the thick of it. */
    bool capped;            /* The service has max_timers. */
    struct ledger *failing; /* Unless null, the service's allocator, which is to fail at times. */
};

struct stress_totals {
    uint64_t calls, firings;
};

/* Needs a service that has no timers and fires by itself. Leaves it with none. */
struct stress_totals stress_run(tick_service *service, struct stress_plan plan);

/* The same, on a new rig. Adds the cap, the allocator and perhaps slack to `config`. */
struct stress_totals stress_rig(tick_config config, enum venue venue, struct stress_plan plan);

#endif
