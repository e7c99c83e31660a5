/* A batch is a job for the executor whose items are due entries. Any thread may call these
 * functions. */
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

/* Returns a batch with copies of the entries. The caller has reserved room for it in the arena. */
struct batch *batch_create(struct arena *arena, struct job_kind kind, const struct entry *entries,
                           uint32_t count);

/* Submits `count` due entries of one queue as a batch. The caller has reserved room for it in the
 * arena. */
void batch_submit(struct core *core, struct arena *arena, const struct entry *entries,
                  uint32_t count, uint64_t lane);

/* Submits a job that runs one slice of sweeping. The caller has reserved batch_size(0) in the
 * arena. */
void batch_submit_sweep(struct core *core, struct arena *arena);

#endif
