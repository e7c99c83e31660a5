/* What a service costs when it holds almost nothing. */
#include "bench/features/features.h"

void step_one_timer(const struct run *run) {
    const struct population one = population_far(service, 1);
    population_arm(&one);
    sleep_for(SETTLING_TIME);
    RECORD(run, "resident", resident_bytes() - run->resident_at_start);
    RECORD(run, "counted", (int64_t)stats_of(service).memory_bytes);
}
