/* The fixed pool, for the executor. */
#ifndef EXECUTOR_WORKERS_H
#define EXECUTOR_WORKERS_H

#include "executor/executor.h"

/* Returns 0 or a negative errno; either way workers_join is due. */
int workers_start(struct executor *executor);
bool workers_start_urgent(struct executor *executor);
void workers_join(struct executor *executor);

void workers_submit(struct executor *executor, struct job *job);
void workers_purge(struct executor *executor, size_t budget);

/* Items that the turns in progress have taken. */
int64_t workers_taken(const struct executor *executor);

#endif
