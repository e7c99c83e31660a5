/* Lanes: which jobs wait for an earlier one. A waiting job occupies no thread, and nothing here
 * needs any memory but the jobs' own. Any thread may call. */
#ifndef EXECUTOR_LANES_H
#define EXECUTOR_LANES_H

#include "executor/job.h"
#include "platform/mutex.h"

struct lanes {
    struct mutex lock;   /* Guards the rest. */
    size_t count;        /* Of busy lanes. */
    struct ring waiting; /* Every job that is not at the front of its lane. */
    struct job *roots[1 << LANE_ROOT_BITS];
};

void lanes_init(struct lanes *lanes);

/* Puts the job in its lane, an urgent one ahead of the ordinary ones that have not started. True if
 * it is at the front, and so may run. A job that is marked as queued has its place already. */
bool lanes_join(struct lanes *lanes, struct job *job);

/* The same, but at the front it is marked as queued, and may run only once it has joined again. */
bool lanes_join_ahead(struct lanes *lanes, struct job *job);

/* Puts the job at the front, unless its lane is busy. */
bool lanes_try_join(struct lanes *lanes, struct job *job);

/* Removes a front job, and returns the next unless that is in a run queue. If its priority is below
 * `least`, it is marked as queued. */
struct job *lanes_leave(struct lanes *lanes, struct job *job, enum priority least);

/* Looks at up to `most` waiting jobs, going on from the last call, and removes each that `is_stale`
 * and passes it to `dispose`. Both are called under the lock. */
void lanes_purge(struct lanes *lanes, size_t most,
                 bool (*is_stale)(void *context, const struct job *job),
                 void (*dispose)(void *context, struct job *job), void *context);

#endif
