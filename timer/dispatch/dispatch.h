/* Dispatch takes due entries from the queues, and sends each entry to where its callback runs. Only
 * the driver calls these functions, from one thread at a time. */
#ifndef TIMER_DISPATCH_DISPATCH_H
#define TIMER_DISPATCH_DISPATCH_H

#include "timer/core/core.h"

enum { STALLED_SWEEPS = 1 << QUEUE_COUNT };

/* The caller fills in `at`, `limit` and `budget`, and zeroes the other fields. */
struct pass {
    struct instant at;
    size_t limit;   /* The most timers that the pass may hand out. */
    int64_t budget; /* The number of entries that the pass may still touch. */
    size_t count;   /* The number of timers that the pass has run or sent to a pool. */
    bool found_work;
    /* If the first timer that the pass handed out repeats, this is when that timer is likely to be
     * due again. */
    int64_t repeats_at;
};

/* Reads the clocks for a pass. */
struct instant dispatch_instant(const struct core *core);

/* Hands out what is due, as far as the pass's limit and budget allow. Timers that are armed during
 * the pass wait for the next pass, except that urgent timers are taken while other work remains. */
void dispatch_run(struct core *core, struct pass *pass);

/* Returns whether the last pass left work behind because there was no memory, or because a host's
 * executor had too many jobs. */
static inline bool dispatch_is_stalled(const struct core *core) {
    return core->dispatcher.stalled != 0;
}

/* Returns the position of the first entry in the queue's `due` that has not been handed out. */
static inline uint32_t due_next(const struct core *core, const struct queue *queue) {
    return atomic_load_explicit(&core->dispatcher.progress[queue->id].next, memory_order_relaxed);
}

static inline bool due_has_leftovers(const struct core *core, const struct queue *queue) {
    return due_next(core, queue) < queue->due_count;
}

#endif
