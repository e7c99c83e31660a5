/* Dispatch: taking due hints from the queue, and sending each to where its callback runs. Only the
 * driver calls, one thread at a time, holding no lock. */
#ifndef TIMER_DISPATCH_H
#define TIMER_DISPATCH_H

#include <tickpool.h>

#include "executor/job.h"
#include "timer/hint.h"

/* The largest job is as large as a segment, so in a burst each reuses the one just emptied. */
enum { DISPATCH_MOST = (sizeof(struct segment) - sizeof(struct job)) / sizeof(struct hint) };
#define DISPATCH_RETRY TIME_MS /* How soon to try again when there is no memory for a job. */

/* What has been taken stays here until it is handed out, since a callback may end the thread. */
struct dispatcher {
    struct hint due[DISPATCH_MOST];
    uint32_t count;
    struct job progress; /* Its `next` is the first that has not been handed out. */
    uint64_t submitted;  /* Hints, since the backlog was last looked at. */
    uint64_t backlog;    /* What was left of it then. */
    struct batch *spare; /* So that firing needs no memory. */
    _Atomic bool spare_is_out;
};

/* Starts the executor, if there is to be one. Returns 0 or a negative errno; either way
 * dispatch_close is due. */
int dispatch_open(tick_service *service);
void dispatch_close(tick_service *service);

/* Whether some hints have been taken but not handed out. */
static inline bool dispatch_is_behind(const struct dispatcher *dispatcher) {
    return atomic_load_explicit(&dispatcher->progress.next, memory_order_relaxed) <
           dispatcher->count;
}

/* Unless behind, takes up to `limit` hints that are due at `now`, which has been gathered. Returns
 * whether there are any to hand out. Needs the queue's lock. */
bool dispatch_take_locked(tick_service *service, int64_t now, size_t limit);

/* Hands out up to `limit` of them, as memory allows, and returns how many ran or went to a pool. */
uint32_t dispatch_hand_out(tick_service *service, size_t limit);

#endif
