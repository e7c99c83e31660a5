/* Batches: due entries as jobs for the executor. Any thread may call. */
#ifndef TIMER_CORE_BATCH_H
#define TIMER_CORE_BATCH_H

#include "timer/core/core.h"

struct batch {
    struct job job;
    struct entry entries[];
};

/* Starts the executor, if `config` asks for one. Returns 0 or a negative errno. */
int batches_open(struct core *core, const tick_config *config);

static inline enum priority queue_priority(enum queue_id queue) {
    return queue == QUEUE_URGENT ? PRIORITY_URGENT : PRIORITY_ORDINARY;
}

/* A job for `count` entries of a queue, which the caller fills in. Null if there is no memory. */
struct batch *batch_create(struct core *core, struct arena *arena, uint32_t count, uint64_t lane,
                           enum queue_id queue);

#endif
