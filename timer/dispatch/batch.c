/* Allocates batches from an arena, and submits them to the executor. */
#include "timer/dispatch/batch.h"

#include <string.h>

_Static_assert(sizeof(struct batch) + BATCH_ENTRIES * sizeof(struct entry) <= ARENA_MOST,
               "a batch fits a page");

struct batch *batch_create(struct arena *arena, struct job_kind kind, const struct entry *entries,
                           uint32_t count) {
    struct batch *batch = arena_allocate(arena, batch_size(count));
    job_init(&batch->job, kind, count);
    memcpy(batch->entries, entries, count * sizeof *entries);
    return batch;
}

/* A pool with one worker runs its ordinary timers in deadline order, whatever their lanes, so those
 * jobs get `keeps_order`. */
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

/* Submits a post. The post is added to the job of the thread's previous posts if that job is still
 * open, and otherwise gets a new job. */
static void batch_post(struct core *core, struct arena *arena, const struct entry *entry,
                       uint64_t lane) {
    const struct job_kind kind = {.lane = lane, .priority = queue_priority(entry_queue(entry))};
    const bool may_share = lane == 0 && kind.priority == PRIORITY_ORDINARY;
    struct batch *batch = arena->last;
    const bool joins = may_share && batch != NULL && job_is_open(&batch->job);
    const uint32_t count = joins ? job_size(&batch->job) : 0;
    /* Room is left for a new batch, in case another thread closes this one meanwhile. */
    if (joins && arena_extend(arena, batch_size(count + 1), batch_size(1))) {
        batch->entries[count] = *entry;
        if (workers_extend_job(&core->executor.workers, &batch->job, count)) {
            return;
        }
    }
    batch = batch_create(arena, kind, entry, 1);
    if (may_share) {
        workers_open_job(&batch->job);
    }
    executor_submit(&core->executor, &batch->job);
}

/* If there is no memory for a job, the entry goes through the queues, which always have room for
 * it. */
void change_post(struct change *change) {
    struct core *core = change->core;
    struct arena *arena = &change->local->arena;
    const struct options *options = change_options(change);
    const uint64_t lane =
        options != NULL ? atomic_load_explicit(&options->lane, memory_order_relaxed) : 0;
    const bool wanted = slot_bypass_queue(&change->locked);
    const struct entry entry = slot_entry(&change->locked);
    change_unlock(change);
    if (wanted && arena_reserve(arena, &core->pages, batch_size(1))) {
        batch_post(core, arena, &entry, lane);
        change_count_entry(core, change->local);
    } else if (wanted && slot_claim(&change->locked, change->locked.slot, &entry)) {
        change_requeue(change);
        change_unlock(change);
    }
}
