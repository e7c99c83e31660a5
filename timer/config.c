/* The limits and defaults that tickpool.h states. */
#include "timer/config.h"

#include "platform/process.h"

enum {
    DEFAULT_WORKERS_LEAST = 2,
    DEFAULT_WORKERS_MOST = 16,
    WORKERS_MOST = 1024,
    STACK_LEAST = 64 * 1024,
    SPEC_FLAGS = TICK_ABSOLUTE | TICK_REUSABLE | TICK_DISARMED | TICK_FIXED_DELAY | TICK_CATCH_UP |
                 TICK_DIRECT,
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

int config_check(const tick_config *config) {
    const bool valid = config->workers >= TICK_NO_WORKERS && config->workers <= WORKERS_MOST &&
                       (uint32_t)config->driver <= TICK_DRIVER_MANUAL &&
                       (uint32_t)config->clock <= TICK_CLOCK_BOOTTIME &&
                       (uint32_t)config->queue <= TICK_QUEUE_HASHED && config->spin >= 0 &&
                       (config->stack_size == 0 || config->stack_size >= STACK_LEAST) &&
                       config->watchdog.after >= 0 && hooks_are_complete(config) &&
                       all_zero(config->reserved, sizeof config->reserved);
    return valid ? 0 : -EINVAL;
}

int spec_check(const tick_spec *spec) {
    const uint64_t flags = spec->flags;
    const bool valid = spec->callback != NULL && (spec->when >= 0 || (flags & TICK_ABSOLUTE)) &&
                       spec->period >= 0 && spec->jitter >= 0 && spec->leeway >= 0 &&
                       (flags & ~(uint64_t)SPEC_FLAGS) == 0 &&
                       !((flags & TICK_FIXED_DELAY) && (flags & TICK_CATCH_UP)) &&
                       !((flags & TICK_DIRECT) && spec->lane != 0) &&
                       all_zero(spec->reserved, sizeof spec->reserved);
    return valid ? 0 : -EINVAL;
}

static int default_workers(void) {
    const int cpus = process_cpu_count();
    if (cpus < DEFAULT_WORKERS_LEAST) {
        return DEFAULT_WORKERS_LEAST;
    }
    return cpus < DEFAULT_WORKERS_MOST ? cpus : DEFAULT_WORKERS_MOST;
}

void config_fill_defaults(tick_config *config, bool has_thread) {
    if (config->executor.submit != NULL) {
        config->workers = TICK_NO_WORKERS;
    } else if (config->workers == 0) {
        config->workers = has_thread ? default_workers() : TICK_NO_WORKERS;
    }
    if (config->seed == 0 && config->driver != TICK_DRIVER_MANUAL) {
        config->seed = process_entropy();
    }
}
