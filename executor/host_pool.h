/* Runs jobs on a pool of the host's, which is given each job as soon as the run queue lets the job
 * start. */
#ifndef EXECUTOR_HOST_POOL_H
#define EXECUTOR_HOST_POOL_H

#include "executor/pool.h"

void host_pool_submit(struct pool *pool, struct job *job);

#endif
