/* The part of posting that is kept out of line. */
#include "timer/dispatch/post.h"

void post_submit(struct core *core, struct local *local, struct entry entry, uint64_t lane) {
    if (arena_reserve(&local->arena, &core->pages, batch_size(1))) {
        const struct job_kind kind = {.lane = lane,
                                      .priority = queue_priority(entry_queue(&entry))};
        struct job *job = &batch_create(&local->arena, kind, &entry, 1)->job;
        if (post_may_share(entry, lane)) {
            workers_open_job(job);
        }
        executor_submit(&core->executor, job);
        return;
    }
    struct change change = {core, local, .pushed = TIME_NEVER};
    if (slot_claim(&change.locked, table_slot(&core->table, entry_index(&entry)), &entry)) {
        change_requeue(&change);
        change_unlock(&change);
    }
}
