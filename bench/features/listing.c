/* How long it takes to visit every timer, and whether that holds up a heartbeat. */
#include "bench/features/features.h"

static bool count_far_timer(void *count, const tick_info *info) {
    *(int64_t *)count += info->spec.callback == fire_quickly;
    return true;
}

void step_listing(const struct run *run) {
    const struct population standing = population_far(service, run->timers);
    population_arm(&standing);
    sleep_for(SETTLING_TIME);

    pause_begin(service);
    const int64_t began = clock_now();
    int64_t listings = 0;
    int64_t visited = 0;
    do {
        must(tick_for_each(service, count_far_timer, &visited) == 0, "tick_for_each");
        listings++;
    } while (clock_now() - began < run->phase);
    RECORD(run, "time", (clock_now() - began) / listings);
    pause_end(run);
    must(visited == listings * (int64_t)run->timers, "visiting each timer once");
}
