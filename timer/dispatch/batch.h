/* Batches: due entries as jobs for the executor. Any thread may call. */
#ifndef TIMER_DISPATCH_BATCH_H
#define TIMER_DISPATCH_BATCH_H

#include "timer/core/core.h"

/* A batch with no entry stands for a slice of sweeping. */
struct batch {
    struct job job;
    struct entry entries[];
};

/* Starts the executor, if `config` asks for one. Returns 0 or a negative errno. */
int batches_open(struct core *core, const tick_config *config);

static inline enum priority queue_priority(enum queue_id queue) {
    return queue_traits(queue).is_urgent ? PRIORITY_URGENT : PRIORITY_ORDINARY;
}

static inline size_t batch_size(uint32_t count) {
    return sizeof(struct batch) + count * sizeof(struct entry);
}

/* Submits `count` due entries of one queue, in room that the arena has reserved. */
void batch_submit(struct core *core, struct arena *arena, const struct entry *entries,
                  uint32_t count, uint64_t lane);

/* The same for a slice of sweeping. */
void batch_submit_sweep(struct core *core, struct arena *arena);

/* Sends a post to the fixed pool, with the thread's previous ones if no worker has taken those yet.
 * The arena has reserved room for a batch of one. */
void batch_post(struct core *core, struct arena *arena, const struct entry *entry, uint64_t lane);

#endif
