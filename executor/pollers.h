/* A pool that has no threads of its own: the host's threads come to it, and take one job at a time.
 * Telling them when to come is the owner's business. Any thread may call. */
#ifndef EXECUTOR_POLLERS_H
#define EXECUTOR_POLLERS_H

#include "executor/pool.h"

/* Returns the next job, or null. The caller runs it, and then calls pollers_finish. */
struct job *pollers_take(struct pool *pool);
void pollers_finish(struct pool *pool, struct job *job, bool was_stale);

/* Whether pollers_take may find a job. */
bool pollers_have_work(struct pool *pool);

/* How many jobs wait, for a thread or for their lane. */
size_t pollers_backlog(struct pool *pool);

#endif
