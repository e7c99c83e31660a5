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
