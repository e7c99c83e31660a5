/* Dispatch: taking due entries from the queues, and sending each to where its callback runs. Only
 * the driver calls, one thread at a time. A function that ends in _locked needs the queues' lock.
 */
#ifndef TIMER_DISPATCH_DISPATCH_H
#define TIMER_DISPATCH_DISPATCH_H

#include "timer/core/core.h"

/* The two clocks, read together. */
struct instant {
    int64_t now;
    int64_t wall; /* Read only if the service has had a wall-clock timer; otherwise TIME_MIN. */
};

/* The caller fills in the first three fields and zeroes the rest. */
struct pass {
    struct instant at;
    size_t limit;   /* Of timers to hand out. */
    int64_t budget; /* Of entries to touch. What is left of it. */
    size_t count;   /* Of timers that ran or went to a pool. */
    bool found_work;
};

struct instant dispatch_instant(const struct core *core);

/* Hands out what is due, as far as the pass's limit and budget allow. Of what is armed meanwhile it
 * takes only urgent timers, and those only ahead of others. */
void dispatch_run(struct core *core, struct pass *pass);

/* Whether the last pass left something for lack of memory, or of room at the host. */
static inline bool dispatch_is_stalled(const struct core *core) {
    return core->dispatcher.stalled != 0;
}

/* Whether some entries have been taken from their queue but not handed out. */
bool dispatch_has_leftovers_locked(const struct core *core);

/* When the next pass is wanted, for what the queues have taken in. */
int64_t dispatch_next_locked(const struct core *core, struct instant at);

#endif
