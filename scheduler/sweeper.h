/* Deletes, a batch at a time, the tasks that a position covers and the log that has been read. */
#ifndef SCHEDULER_SWEEPER_H
#define SCHEDULER_SWEEPER_H

#include "scheduler/lease.h"

struct sweeper {
    const struct lease *lease;
    bool has_fired_tasks, has_spent_log;
    int doublings;      /* Of the smallest batch. */
    struct key reached; /* In this pass over the fired tasks. */
};

/* Asks the store what there is to delete. *is_empty tells whether `task` has no row left. */
enum outcome sweeper_look(struct sweeper *sweeper, bool *is_empty);

static inline bool sweeper_has_work(const struct sweeper *sweeper) {
    return sweeper->has_fired_tasks || sweeper->has_spent_log;
}

enum outcome sweeper_step(struct sweeper *sweeper);

#endif
