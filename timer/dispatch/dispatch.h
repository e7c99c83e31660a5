/* Dispatch: taking due entries from the queues, and sending each to where its callback runs. Only
 * the driver calls, one thread at a time. */
#ifndef TIMER_DISPATCH_DISPATCH_H
#define TIMER_DISPATCH_DISPATCH_H

#include "timer/core/core.h"

enum { STALLED_SWEEPS = 1 << QUEUE_COUNT };

/* The caller fills in the first three fields and zeroes the rest. */
struct pass {
    struct instant at;
    size_t limit;   /* Of timers to hand out. */
    int64_t budget; /* Of entries to touch. What is left of it. */
    size_t count;   /* Of timers that ran or went to a pool. */
    bool found_work;
    /* If the first timer that the pass handed out repeats, when it is likely to be due again. */
    int64_t repeats_at;
};

/* Reads the clocks for a pass. */
struct instant dispatch_instant(const struct core *core);

/* Hands out what is due, as far as the pass's limit and budget allow. Of what is armed meanwhile it
 * takes only urgent timers, and those only ahead of others. */
void dispatch_run(struct core *core, struct pass *pass);

/* Whether the last pass left something for lack of memory, or of room at the host. */
static inline bool dispatch_is_stalled(const struct core *core) {
    return core->dispatcher.stalled != 0;
}

/* The first entry in the queue's `due` that has not been handed out. */
static inline uint32_t due_next(const struct core *core, const struct queue *queue) {
    return atomic_load_explicit(&core->dispatcher.progress[queue->id].next, memory_order_relaxed);
}

static inline bool due_has_leftovers(const struct core *core, const struct queue *queue) {
    return due_next(core, queue) < queue->due_count;
}

#endif
