/* Applies the limits and the defaults that tickpool.h states. */
#include "timer/api/config.h"

#include "platform/process.h"

enum {
    DEFAULT_WORKERS_LEAST = 2,
    DEFAULT_WORKERS_MOST = 16,
    WORKERS_MOST = 1024,
    STACK_LEAST = 64 * 1024,
    SPEC_FLAGS = TICK_ABSOLUTE | TICK_REUSABLE | TICK_DISARMED | TICK_FIXED_DELAY | TICK_CATCH_UP |
                 TICK_DIRECT | TICK_URGENT | TICK_GROUP | TICK_POSTED | TICK_WALL_CLOCK,
};

/* Each row has a flag, and the other flags that must not be combined with it. */
static const struct conflict {
    uint64_t flag, others;
} conflicts[] = {
    {TICK_FIXED_DELAY, TICK_CATCH_UP},
    {TICK_URGENT, TICK_DIRECT},
    {TICK_POSTED, SPEC_FLAGS & ~(TICK_POSTED | TICK_URGENT)},
    {TICK_WALL_CLOCK, TICK_URGENT | TICK_CATCH_UP | TICK_FIXED_DELAY},
};

static bool all_zero(const uint64_t *reserved, size_t size) {
    uint64_t any = 0;
    for (size_t i = 0; i < size / sizeof *reserved; i++) {
        any |= reserved[i];
    }
    return any == 0;
}

static bool hooks_are_complete(const tick_config *config) {
    return (config->alarm.now == NULL) == (config->alarm.set == NULL) &&
           (config->driver != TICK_DRIVER_ALARM || config->alarm.set != NULL) &&
           (config->allocator.allocate == NULL) == (config->allocator.deallocate == NULL) &&
           (config->watchdog.after == 0) == (config->watchdog.report == NULL);
}

static bool workers_are_valid(const tick_config *config) {
    if (config->workers == TICK_POLLING_WORKERS) {
        return config->driver == TICK_DRIVER_POLL || config->driver == TICK_DRIVER_ALARM;
    }
    return config->workers >= TICK_NO_WORKERS && config->workers <= WORKERS_MOST;
}

bool config_is_valid(const tick_config *config) {
    return workers_are_valid(config) && (uint32_t)config->driver <= TICK_DRIVER_MANUAL &&
           (uint32_t)config->clock <= TICK_CLOCK_BOOTTIME &&
           (uint32_t)config->queue <= TICK_QUEUE_HASHED && config->spin >= 0 &&
           config->slack >= 0 && (config->stack_size == 0 || config->stack_size >= STACK_LEAST) &&
           config->watchdog.after >= 0 && hooks_are_complete(config) &&
           all_zero(config->reserved, sizeof config->reserved);
}

static bool flags_are_valid(uint64_t flags) {
    bool valid = (flags & ~(uint64_t)SPEC_FLAGS) == 0;
    for (size_t i = 0; i < sizeof conflicts / sizeof *conflicts; i++) {
        valid = valid && !((flags & conflicts[i].flag) && (flags & conflicts[i].others));
    }
    return valid;
}

bool spec_is_valid(const tick_spec *spec) {
    const uint64_t flags = spec->flags;
    const int64_t durations = spec->period | spec->jitter | spec->leeway;
    return flags_are_valid(flags) && (spec->callback != NULL || (flags & TICK_GROUP)) &&
           (spec->when >= 0 || (flags & TICK_ABSOLUTE)) && durations >= 0 &&
           !((flags & TICK_POSTED) && (spec->when | durations) != 0) &&
           !((flags & TICK_DIRECT) && spec->lane != 0) &&
           all_zero(spec->reserved, sizeof spec->reserved);
}

static int default_workers(void) {
    const int cpus = process_cpu_count();
    if (cpus < DEFAULT_WORKERS_LEAST) {
        return DEFAULT_WORKERS_LEAST;
    }
    return cpus < DEFAULT_WORKERS_MOST ? cpus : DEFAULT_WORKERS_MOST;
}

void config_fill_defaults(tick_config *config, bool has_tick_thread) {
    if (config->executor.submit != NULL) {
        config->workers = TICK_NO_WORKERS;
    } else if (config->workers == 0) {
        config->workers = has_tick_thread ? default_workers() : TICK_NO_WORKERS;
    }
    if (config->seed == 0 && config->driver != TICK_DRIVER_MANUAL) {
        config->seed = process_entropy();
    }
}
