/* A pool that has no threads of its own. The host's threads, the pollers, come to the pool and take
 * one job at a time. The pool's owner must tell them when to come. Any thread may call these
 * functions. */
#ifndef EXECUTOR_POLLERS_H
#define EXECUTOR_POLLERS_H

#include "executor/pool.h"

/* Returns the next job, or null. The caller runs it, and then calls pollers_finish. */
struct job *pollers_take(struct pool *pool);
void pollers_finish(struct pool *pool, struct job *job, bool was_stale);

/* Returns whether pollers_take may find a job. */
bool pollers_have_work(struct pool *pool);

/* Returns how many jobs wait, whether for a thread or for their lane. */
size_t pollers_backlog(struct pool *pool);

#endif
