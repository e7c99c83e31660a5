/* The statistics are summed from the threads' counters when the host asks for them. */
#include "timer/ops/timers.h"

/* Counters that are summed while threads are at work can make a gauge seem negative. Such a gauge
 * is reported as 0. */
static uint64_t gauge_of(uint64_t sum) {
    return (int64_t)sum > 0 ? sum : 0;
}

static uint64_t sums_live(const uint64_t *sums) {
    return sums[COUNT_SCHEDULED] - sums[COUNT_CANCELLED] - sums[COUNT_COMPLETED] -
           sums[COUNT_ENDED];
}

static uint64_t sums_pending(const uint64_t *sums) {
    return gauge_of(sums[COUNT_SCHEDULED] + sums[COUNT_ARMED] - sums[COUNT_CANCELLED] -
                    sums[COUNT_FIRED]);
}

size_t timers_pending(const struct core *core) {
    uint64_t sums[COUNT_SCHEDULED + 1];
    locals_sum(&core->locals, sums, COUNT_SCHEDULED + 1);
    return (size_t)sums_pending(sums);
}

bool timers_are_none(const struct core *core) {
    uint64_t sums[COUNT_SCHEDULED + 1];
    locals_sum(&core->locals, sums, COUNT_SCHEDULED + 1);
    return sums_live(sums) == 0;
}

/* `fired` is summed from the lateness histogram, so that the two agree even while the service is at
 * work. */
void timers_get_stats(const struct core *core, tick_stats *stats) {
    uint64_t sums[COUNTERS];
    locals_sum(&core->locals, sums, COUNTERS);
    *stats = (tick_stats){
        .live = gauge_of(sums_live(sums)),
        .pending = sums_pending(sums),
        .running = gauge_of(sums[COUNT_FIRED] - sums[COUNT_FINISHED] - sums[COUNT_COMPLETED]),
        .backlog = executor_backlog(&core->executor),
        .memory_bytes = atomic_load_explicit(&core->memory.held, memory_order_relaxed) -
                        figure_of(&core->table.discarded_bytes),
        .scheduled = sums[COUNT_SCHEDULED],
        .missed = sums[COUNT_MISSED],
        .prevented = sums[COUNT_PREVENTED] + sums[COUNT_CANCELLED],
        .refused = sums[COUNT_REFUSED],
        .compactions = atomic_load_explicit(&core->maintenance.compactions, memory_order_relaxed),
        .lateness_sum_us = sums[COUNT_LATENESS_US],
    };
    for (uint32_t bucket = 0; bucket < LATENESS_BUCKETS; bucket++) {
        stats->lateness_buckets[bucket] = sums[COUNT_LATENESS_BUCKET + bucket];
        stats->fired += stats->lateness_buckets[bucket];
    }
}
