/* The functions that the executor calls for a batch. */
#include "timer/dispatch/runner.h"

#include "timer/core/maintenance.h"
#include "timer/dispatch/batch.h"
#include "timer/dispatch/fire.h"
#include "timer/group/sweep.h"

static const struct entry *job_entries(const struct job *job) {
    return ((const struct batch *)job)->entries;
}

static bool batch_run(void *core, struct job *job) {
    if (batch_is_sweep(job)) {
        sweep_slice(core);
        return true;
    }
    const bool has_fired = fire_turn(core, job_entries(job), &job->items, job->kind.lane) > 0;
    if (!has_fired) {
        maintenance_notice(core);
    }
    return has_fired;
}

static bool entry_is_stale(const struct core *core, const struct entry *entry) {
    return slot_has_outlived(table_slot(&core->table, entry_index(entry)), entry);
}

static bool batch_is_stale(void *core, const struct job *job) {
    for (uint32_t item = 0; item < job_size(job); item++) {
        if (!entry_is_stale(core, &job_entries(job)[item])) {
            return false;
        }
    }
    return !batch_is_sweep(job);
}

/* Copies the batch without its stale entries. If every entry has just gone stale, the copy keeps
 * one of them, because a batch with no entry would be mistaken for a slice of sweeping. */
static struct job *batch_repack(void *owner, const struct job *job) {
    struct core *core = owner;
    struct entry live[ARENA_MOST / sizeof(struct entry)];
    uint32_t count = 0;
    for (uint32_t item = 0; item < job_size(job); item++) {
        live[count] = job_entries(job)[item];
        count += !entry_is_stale(core, &live[count]);
    }
    count += count == 0 && !batch_is_sweep(job);
    struct arena *arena = &core->dispatcher.repacked;
    return arena_reserve(arena, &core->pages, batch_size(count))
               ? &batch_create(arena, job->kind, live, count)->job
               : NULL;
}

static void batch_dispose(void *core, struct job *job) {
    arena_free(&((struct core *)core)->pages, job);
}

static void pool_thread_started(void *core, enum priority least, uint32_t index) {
    core_thread_started(core, least == PRIORITY_URGENT ? TICK_ROLE_URGENT : TICK_ROLE_WORKER,
                        index);
}

int runner_open(struct core *core, const tick_config *config) {
    if (config->workers == TICK_NO_WORKERS && config->executor.submit == NULL) {
        return 0;
    }
    if (!arena_reserve(&core->dispatcher.arena, &core->pages, 0)) {
        return -ENOMEM;
    }
    core->has_executor = true;
    core->posts_skip_queue = config->workers > 0 && !core->driver.is_manual;
    core->dispatcher.repacked.is_lasting = true;
    const struct pool_config pool = {
        .memory = &core->memory,
        .workers = config->workers > 0 ? (uint32_t)config->workers : 0,
        .stack_size = config->stack_size,
        .host_submit = config->executor.submit,
        .host = config->executor.context,
        .thread_started = pool_thread_started,
        .run = batch_run,
        .is_stale = batch_is_stale,
        .repack = batch_repack,
        .dispose = batch_dispose,
        .owner = core,
    };
    return executor_start(&core->executor, &pool);
}
