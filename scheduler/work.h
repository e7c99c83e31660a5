/* All that an instance does with its store, in steps that are each short. For the store thread. */
#ifndef SCHEDULER_WORK_H
#define SCHEDULER_WORK_H

#include "scheduler/checkpoint.h"
#include "scheduler/loader.h"
#include "scheduler/sink.h"

/* Times are by steady_ms. */
struct work {
    const struct options *options;
    const struct sink *sink;
    struct window *window;
    struct lease lease;
    struct loader loader;
    struct checkpoints checkpoints;
    struct chain retries; /* Tasks to be rescheduled, in the order of their answers. */
    struct chain locked;  /* Those of them whose rows were locked, until the next round. */
    int64_t unsaved_ms;   /* When the oldest done task that is in no checkpoint finished. */

    uint64_t leaving; /* Slots that it has stopped firing, to hand them over. */
    int64_t leaving_ms, next_offer_ms;
    int offers;

    int64_t followed_ms;
    uint64_t progress; /* The sink's, at the last renewal. */
    int64_t pruned;    /* How far the log has been deleted. */
    int64_t next_round_ms, next_renewal_ms, next_write_ms, next_prune_ms;
    bool has_more_to_load;
    bool is_empty; /* With --until-empty, whether `task` was found empty. */
};

void work_init(struct work *work, struct store *store, struct window *window,
               const struct sink *sink, const struct options *options);

/* Does what is due. Returns false if the store or the sink has failed for good. Otherwise stores
 * when to call it again. */
bool work_step(struct work *work, int64_t *next_ms);

/* Saves what is finished, deletes until `sweep_end_ms`, and gives the lease back. */
enum outcome work_finish(struct work *work, int64_t sweep_end_ms);

#endif
