/* A round: the steps that keep an instance in touch with the store, in the order that is safe. */
#ifndef SCHEDULER_ROUND_H
#define SCHEDULER_ROUND_H

#include "scheduler/loader.h"
#include "scheduler/sweeper.h"

/* What the store lane works on. */
struct work {
    struct lease lease;
    struct loader loader;
    struct sweeper sweeper;
    struct window *window;
    struct positions *positions;
    tick_ns followed; /* When it last asked for the changes, and got them. */
    uint64_t session; /* The store's, at that time. */
};

/* Joins if it must and may, follows the changes, checkpoints and takes its share of the slots. */
enum outcome round_run(struct work *work, bool may_join);

/* Checkpoints for the last time, once the window is closed. */
enum outcome round_run_last(struct work *work);

/* Whether the token and the snapshot are known to be good on the present connection. Without that,
 * only a round may use the store. */
bool round_is_current(const struct work *work);

/* Tells the window how long it may fire. */
void round_permit(struct work *work);

#endif
