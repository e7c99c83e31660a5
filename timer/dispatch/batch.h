/* Batches: due entries as jobs for the executor. Any thread may call. */
#ifndef TIMER_DISPATCH_BATCH_H
#define TIMER_DISPATCH_BATCH_H

#include "timer/core/change.h"

struct batch {
    struct job job;
    struct entry entries[];
};

/* A batch with no entry stands for a slice of sweeping. */
static inline bool batch_is_sweep(const struct job *job) {
    return job_size(job) == 0;
}

static inline enum priority queue_priority(enum queue_id queue) {
    return queue_traits(queue).is_urgent ? PRIORITY_URGENT : PRIORITY_ORDINARY;
}

static inline size_t batch_size(uint32_t count) {
    return sizeof(struct batch) + count * sizeof(struct entry);
}

/* Copies the entries into room that the arena has reserved. */
struct batch *batch_create(struct arena *arena, struct job_kind kind, const struct entry *entries,
                           uint32_t count);

/* Submits `count` due entries of one queue, in room that the arena has reserved. */
void batch_submit(struct core *core, struct arena *arena, const struct entry *entries,
                  uint32_t count, uint64_t lane);

/* The same for a slice of sweeping. */
void batch_submit_sweep(struct core *core, struct arena *arena);

/* Unlocks a timer that is pending as a post or a trigger, and sends it straight to the service's
 * own pool. If its callback is running, that is left until the callback returns. */
void change_post(struct change *change);

#endif
