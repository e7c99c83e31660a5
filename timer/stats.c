/* The figures, summed from the threads' counters when somebody asks. */
#include "timer/service.h"

PUBLIC size_t tick_pending_count(const tick_service *service) {
    return service_check(service) == 0 ? service_pending(service) : 0;
}

PUBLIC int tick_get_stats(const tick_service *service, tick_stats *stats) {
    const int error = stats != NULL ? service_check(service) : -EINVAL;
    if (error != 0) {
        return error;
    }
    uint64_t sums[COUNTERS];
    for (uint32_t counter = 0; counter < COUNTERS; counter++) {
        sums[counter] = locals_sum(&service->locals, counter);
    }
    *stats = (tick_stats){
        .live = level_of(sums[COUNT_SCHEDULED] - sums[COUNT_ENDED]),
        .pending = level_of(sums[COUNT_PENDING]),
        .running = level_of(sums[COUNT_FIRED] - sums[COUNT_FINISHED]),
        .backlog = executor_backlog(&service->executor),
        .memory_bytes = atomic_load_explicit(&service->memory.held, memory_order_relaxed),
        .scheduled = sums[COUNT_SCHEDULED],
        .fired = sums[COUNT_FIRED],
        .missed = sums[COUNT_MISSED],
        .prevented = sums[COUNT_PREVENTED],
        .refused = sums[COUNT_REFUSED],
        .wakeups = atomic_load_explicit(&service->ticker.wakeups, memory_order_relaxed),
        .compactions = atomic_load_explicit(&service->upkeep.compactions, memory_order_relaxed),
        .lateness_sum_us = sums[COUNT_LATENESS_US],
    };
    for (uint32_t bucket = 0; bucket < LATENESS_BUCKETS; bucket++) {
        stats->lateness_buckets[bucket] = sums[COUNT_LATENESS_BUCKET + bucket];
    }
    return 0;
}
