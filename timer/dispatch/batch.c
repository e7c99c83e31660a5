/* What the executor does with a batch. */
#include "timer/dispatch/batch.h"

#include <string.h>

#include "timer/core/maintenance.h"
#include "timer/dispatch/fire.h"
#include "timer/group/sweep.h"

_Static_assert(sizeof(struct batch) + BATCH_ENTRIES * sizeof(struct entry) <= ARENA_MOST,
               "a batch fits a page");

struct batch *batch_create(struct arena *arena, const struct entry *entries, uint32_t count,
                           uint64_t lane) {
    struct batch *batch = arena_allocate(arena, batch_size(count));
    job_init(&batch->job, count, lane, queue_priority(entry_queue(entries)));
    memcpy(batch->entries, entries, count * sizeof *entries);
    return batch;
}

void batch_post(struct core *core, struct arena *arena, const struct entry *entry, uint64_t lane) {
    const bool may_share = lane == 0 && entry_queue(entry) == QUEUE_ORDINARY;
    struct batch *batch = arena->last;
    const uint32_t count = may_share && batch != NULL ? atomic_load(&batch->job.open_count) : 0;
    /* Room for a new batch stays, in case this one is closed meanwhile. */
    if (count != 0 && arena_extend(arena, batch_size(count + 1), batch_size(1))) {
        batch->entries[count] = *entry;
        if (executor_extend(&core->executor, &batch->job, count)) {
            return;
        }
    }
    batch = batch_create(arena, entry, 1, lane);
    atomic_init(&batch->job.open_count, may_share);
    executor_submit(&core->executor, &batch->job);
}

/* Sweeping keeps pace with firing, but holds up neither a lane nor an urgent timer. A job with no
 * item makes up for the backlog that it waited behind, and first asks for the next, since a release
 * may block. */
static void batch_run(void *owner, struct turn *turn) {
    struct core *core = owner;
    const struct job *job = turn->job;
    if (job->count == 0) {
        atomic_store(&core->sweeps.job_is_queued, false);
        sweep_request(core);
        sweep_slice(core, PASS_BUDGET / 2 + (int64_t)executor_backlog_at_most(&core->executor));
        return;
    }
    if (fire_turn(core, ((const struct batch *)job)->entries, turn) == 0) {
        maintenance_notice(core);
    }
    if (job->lane == 0 && job->priority == PRIORITY_ORDINARY) {
        sweep_slice(core, PASS_BUDGET / 2);
    }
}

static bool entry_is_stale(const struct core *core, const struct entry *entry) {
    return slot_has_outlived(table_slot(&core->table, entry_index(entry)), entry);
}

static bool batch_is_stale(void *core, const struct job *job) {
    for (uint32_t item = 0; item < job->count; item++) {
        if (!entry_is_stale(core, &((const struct batch *)job)->entries[item])) {
            return false;
        }
    }
    return job->count > 0;
}

/* With no item, it would pass for the job that sweeps. */
static void batch_compact(void *core, struct job *job) {
    struct entry *entries = ((struct batch *)job)->entries;
    uint32_t kept = 0;
    for (uint32_t item = 0; item < job->count; item++) {
        if (!entry_is_stale(core, &entries[item])) {
            entries[kept++] = entries[item];
        }
    }
    job->count = kept > 0 ? kept : 1;
}

static void batch_dispose(void *core, struct job *job) {
    arena_free(&((struct core *)core)->queues.pages, job);
}

static void pool_thread_started(void *core, enum priority least, uint32_t index) {
    core_thread_started(core, least == PRIORITY_URGENT ? TICK_ROLE_URGENT : TICK_ROLE_WORKER,
                        index);
}

int batches_open(struct core *core, const tick_config *config) {
    if (config->workers == TICK_NO_WORKERS && config->executor.submit == NULL) {
        return 0;
    }
    if (!arena_reserve(&core->dispatcher.arena, &core->queues.pages, 0)) {
        return -ENOMEM;
    }
    core->has_executor = true;
    const struct executor_config pool = {
        .memory = &core->memory,
        .workers = config->workers > 0 ? (uint32_t)config->workers : 0,
        .stack_size = config->stack_size,
        .host_submit = config->executor.submit,
        .host = config->executor.context,
        .thread_started = pool_thread_started,
        .run = batch_run,
        .is_stale = batch_is_stale,
        .compact = batch_compact,
        .dispose = batch_dispose,
        .owner = core,
    };
    return executor_start(&core->executor, &pool);
}
