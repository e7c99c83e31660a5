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

/* Adds a post to the job of the thread's previous posts. Returns false if that job is full or has
 * been closed. Room is left for a new batch, in case another thread closes this one meanwhile. */
HOT bool batch_extend(struct core *core, struct arena *arena, struct entry entry) {
    struct batch *batch = arena->last;
    if (batch == NULL || !job_is_open(&batch->job)) {
        return false;
    }
    const uint32_t count = job_size(&batch->job);
    if (!arena_extend(arena, batch_size(count + 1), batch_size(1))) {
        return false;
    }
    batch->entries[count] = entry;
    return workers_extend_job(&core->executor.workers, &batch->job, count);
}

/* Submits a post. Ordinary posts that have no lane share jobs. */
HOT void batch_post(struct core *core, struct arena *arena, struct entry entry, uint64_t lane) {
    const enum priority priority = queue_priority(entry_queue(&entry));
    const bool shares = lane == 0 && priority == PRIORITY_ORDINARY;
    if (LIKELY(shares && batch_extend(core, arena, entry))) {
        return;
    }
    struct batch *batch = arena_allocate(arena, batch_size(1));
    job_init(&batch->job, (struct job_kind){.lane = lane, .priority = priority}, 1);
    batch->entries[0] = entry;
    if (shares) {
        workers_open_job(&batch->job);
    }
    executor_submit(&core->executor, &batch->job);
}

/* Sends a post through the queues, which always have room for it. */
static COLD void post_requeue(struct change *change, struct entry entry) {
    if (slot_claim(&change->locked, change->locked.slot, &entry)) {
        change_requeue(change);
        change_unlock(change);
    }
}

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
        batch_post(core, arena, entry, lane);
        change_count_entry(core, change->local);
    } else if (wanted) {
        post_requeue(change, entry);
    }
}
