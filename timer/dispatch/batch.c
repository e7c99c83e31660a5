/* What the executor does with a batch. */
#include "timer/dispatch/batch.h"

#include <string.h>

#include "timer/core/maintenance.h"
#include "timer/dispatch/fire.h"
#include "timer/group/sweep.h"

_Static_assert(sizeof(struct batch) + BATCH_ENTRIES * sizeof(struct entry) <= ARENA_MOST,
               "a batch fits a page");

static struct batch *batch_create(struct arena *arena, struct job_kind kind,
                                  const struct entry *entries, uint32_t count) {
    struct batch *batch = arena_allocate(arena, batch_size(count));
    job_init(&batch->job, kind, count);
    memcpy(batch->entries, entries, count * sizeof *entries);
    return batch;
}

/* A lone worker runs all its timers in deadline order, whatever their lanes. */
void batch_submit(struct core *core, struct arena *arena, const struct entry *entries,
                  uint32_t count, uint64_t lane) {
    const enum priority priority = queue_priority(entry_queue(entries));
    const struct job_kind kind = {
        lane, priority, priority == PRIORITY_ORDINARY && executor_workers(&core->executor) == 1};
    executor_submit(&core->executor, &batch_create(arena, kind, entries, count)->job);
}

void batch_submit_sweep(struct core *core, struct arena *arena) {
    struct job *job = arena_allocate(arena, batch_size(0));
    job_init(job, (struct job_kind){.priority = PRIORITY_ORDINARY}, 0);
    executor_submit(&core->executor, job);
}

void batch_post(struct core *core, struct arena *arena, const struct entry *entry, uint64_t lane) {
    const struct job_kind kind = {.lane = lane, .priority = queue_priority(entry_queue(entry))};
    const bool may_share = lane == 0 && kind.priority == PRIORITY_ORDINARY;
    struct batch *batch = arena->last;
    const uint32_t count = may_share && batch != NULL ? atomic_load(&batch->job.open_count) : 0;
    /* Room for a new batch stays, in case this one is closed meanwhile. */
    if (count != 0 && arena_extend(arena, batch_size(count + 1), batch_size(1))) {
        batch->entries[count] = *entry;
        if (executor_extend(&core->executor, &batch->job, count)) {
            return;
        }
    }
    batch = batch_create(arena, kind, entry, 1);
    atomic_init(&batch->job.open_count, may_share);
    executor_submit(&core->executor, &batch->job);
}

static const struct entry *job_entries(const struct job *job) {
    return ((const struct batch *)job)->entries;
}

static bool batch_run(void *core, struct job *job) {
    if (job->items.count == 0) {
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
    for (uint32_t item = 0; item < job->items.count; item++) {
        if (!entry_is_stale(core, &job_entries(job)[item])) {
            return false;
        }
    }
    return job->items.count > 0;
}

/* If every entry has just gone stale, the copy keeps one, so that it does not pass for a sweep. */
static struct job *batch_repack(void *owner, const struct job *job) {
    struct core *core = owner;
    struct entry live[ARENA_MOST / sizeof(struct entry)];
    uint32_t count = 0;
    for (uint32_t item = 0; item < job->items.count; item++) {
        live[count] = job_entries(job)[item];
        count += !entry_is_stale(core, &live[count]);
    }
    count += count == 0 && job->items.count > 0;
    struct arena *arena = &core->dispatcher.repacked;
    return arena_reserve(arena, &core->queues.pages, batch_size(count))
               ? &batch_create(arena, job->kind, live, count)->job
               : NULL;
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
