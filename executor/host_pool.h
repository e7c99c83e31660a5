/* A pool of the host's, for the executor. */
#ifndef EXECUTOR_HOST_POOL_H
#define EXECUTOR_HOST_POOL_H

#include "executor/executor.h"

void host_pool_submit(struct executor *executor, struct job *job);

#endif
