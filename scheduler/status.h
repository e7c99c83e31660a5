/* The command `status`. */
#ifndef SCHEDULER_STATUS_H
#define SCHEDULER_STATUS_H

#include "scheduler/store/store.h"

/* Prints the instances and the counts of tasks, and returns the exit status. Changes nothing. */
int status_print(struct store *store, bool as_json);

#endif
