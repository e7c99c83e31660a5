/* Each part of the core is closed after all the parts that could call into it. */
#include "timer/ops/life.h"

#include "platform/cycles.h"
#include "platform/process.h"
#include "timer/core/handover.h"
#include "timer/core/maintenance.h"
#include "timer/dispatch/runner.h"
#include "timer/ops/registry.h"
#include "timer/thread/frame.h"

/* The watchdog's thread has a frame, so that the host's report function is treated as a
 * callback. */
static void watchdog_main(void *context) {
    struct frame frame = {.core = context};
    core_thread_started(frame.core, TICK_ROLE_WATCHDOG, 0);
    frame_enter(&frame);
    watchdog_run(&frame.core->watchdog);
    frame_leave(&frame);
}

/* Returns the slack that the service can use. Slack needs a tick thread to expire the readings. It
 * also needs the monotonic clock, because the cycle counter stands still during suspend. */
static int64_t slack_granted(const struct core *core, const tick_config *config) {
    const bool usable = config->slack != 0 && core->driver.has_tick_thread &&
                        config->clock == TICK_CLOCK_MONOTONIC && cycles_are_steady();
    return usable ? config->slack : 0;
}

int core_open(struct core *core, const tick_config *config) {
    atomic_init(&core->state, (config->max_timers != 0 ? CORE_CAPPED : 0U) |
                                  (sanitizer_is_present() ? CORE_SANITIZED : 0U));
    core->timer_cap.most = config->max_timers;
    core->post_cap.most = config->max_posts;
    core->seed = config->seed;
    core->thread_hook = config->thread_hook;
    core->clock_origin =
        clock_wall(NULL) -
        (config->clock == TICK_CLOCK_BOOTTIME ? clock_boottime : clock_monotonic)(NULL);
    core->sweeps.first = NO_INDEX;
    ring_init(&core->waiters.all);
    const uint64_t cycles = cycles_read();
    slack_init(&core->slack, slack_granted(core, config), cycles, clock_monotonic(NULL));
    pages_init(&core->pages, &core->memory);
    table_init(&core->table, &core->pages, process_entropy());
    locals_init(&core->locals, &core->memory);
    maintenance_init(&core->maintenance);
    if (!queues_init(&core->queues, &core->table, config->queue, core->driver.has_tick_thread)) {
        return -ENOMEM;
    }
    int error = registry_add(core);
    error = error != 0 ? error : runner_open(core, config);
    return error != 0 ? error : watchdog_open(&core->watchdog, config, watchdog_main, core);
}

static void active_calls_await(const struct core *core) {
    for (uint32_t round = 0; atomic_load(&core->active_calls) != 0; round++) {
        park_backoff(round);
    }
}

/* The active calls are awaited twice. A call that is about to wait counts itself as active before
 * it leaves its change, so the second wait covers the calls that locals_quiesce has let go. */
void core_quiesce(struct core *core) {
    watchdog_close(&core->watchdog);
    active_calls_await(core);
    executor_await(&core->executor, TIME_NEVER);
    locals_quiesce(&core->locals);
    registry_remove(core);
    active_calls_await(core);
    handover(core, HANDOVER_SERVICE_AWAITED, 0);
}

void core_close(struct core *core) {
    if (core->has_executor) {
        executor_destroy(&core->executor);
    }
    locals_destroy(&core->locals);
    queues_destroy(&core->queues);
    table_destroy(&core->table);
    pages_destroy(&core->pages);
}
