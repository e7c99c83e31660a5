/* Sends posts and triggers straight to the service's own pool. Those of one thread share a job, if
 * they are ordinary and have no lane. Any thread may call these functions. */
#ifndef TIMER_DISPATCH_POST_H
#define TIMER_DISPATCH_POST_H

#include "timer/dispatch/batch.h"

HOT bool post_may_share(struct entry entry, uint64_t lane) {
    return lane == 0 && queue_priority(entry_queue(&entry)) == PRIORITY_ORDINARY;
}

/* Adds a post to the job of the thread's previous posts. Returns false if that job is full or has
 * been closed. Room is left for a new batch, in case another thread closes this one meanwhile. */
HOT bool post_join(struct core *core, struct arena *arena, struct entry entry) {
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

/* Submits a post as a new job. If there is no memory for a job, the entry goes through the queues,
 * which always have room for it. */
void post_submit(struct core *core, struct local *local, struct entry entry, uint64_t lane);

/* Unlocks a timer that is pending as a post or a trigger, and sends it to the pool. If the timer's
 * callback is running, the timer is sent when the callback returns instead. */
HOT void change_post(struct change *change) {
    const struct options *options = change_options(change);
    const uint64_t lane =
        options != NULL ? atomic_load_explicit(&options->lane, memory_order_relaxed) : 0;
    const bool wanted = slot_bypass_queue(&change->locked);
    const struct entry entry = slot_entry(&change->locked);
    change_unlock(change);
    if (!wanted) {
        return;
    }
    if (!post_may_share(entry, lane) || !post_join(change->core, &change->local->arena, entry)) {
        post_submit(change->core, change->local, entry, lane);
    }
    change_count_entry(change->core, change->local);
}

#endif
