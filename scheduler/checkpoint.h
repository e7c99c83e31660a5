/* The tasks that are done but not yet deleted. For the store thread.
 *
 * A spike fires far faster than its rows can be deleted. So done tasks are first saved in
 * checkpoints, each a row that lists a batch of them. Whoever holds their slots deletes them later.
 */
#ifndef SCHEDULER_CHECKPOINT_H
#define SCHEDULER_CHECKPOINT_H

#include <sys/queue.h>

#include "scheduler/lease.h"
#include "scheduler/window.h"

/* A round, or a user of SQLite, should not wait long for a batch. */
enum { BATCH_ROWS = 2000, BATCH_BYTES = 16 * 1000 * 1000 };

struct checkpoint {
    TAILQ_ENTRY(checkpoint) link;
    int64_t key;
    uint64_t slots; /* Those of its slots that this instance answers for. */
    struct chain tasks;
    int64_t bytes;
    int64_t made_ms, next_try_ms;
};

TAILQ_HEAD(checkpoint_list, checkpoint);

struct checkpoints {
    struct lease *lease;
    struct window *window;
    struct checkpoint_list unsaved, saved; /* Oldest first. */
};

void checkpoints_init(struct checkpoints *checkpoints, struct lease *lease, struct window *window);

/* Takes tasks that are done. */
void checkpoints_add(struct checkpoints *checkpoints, struct chain *tasks);

/* Saves the unsaved ones in a transaction of its own. `position` is the loader's. */
enum outcome checkpoints_save(struct checkpoints *checkpoints, int64_t position);

/* Reads what an earlier holder of these slots had saved, so that the window does not fire it. */
enum outcome checkpoints_adopt(struct checkpoints *checkpoints, uint64_t slots);

/* Leaves the saved tasks of these slots to their next holder. */
void checkpoints_disown(struct checkpoints *checkpoints, uint64_t slots);

/* The checkpoint that is next to be swept, or null. */
const struct checkpoint *checkpoints_next(const struct checkpoints *checkpoints);

/* Deletes that one's tasks, and commits the open transaction. */
enum outcome checkpoints_sweep(struct checkpoints *checkpoints);

void checkpoints_clear(struct checkpoints *checkpoints);

#endif
