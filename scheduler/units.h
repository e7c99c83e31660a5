/* Warns, once for each kind, of due times that are probably not Unix milliseconds. */
#ifndef SCHEDULER_UNITS_H
#define SCHEDULER_UNITS_H

#include "scheduler/store/store.h"

/* For a task that is loaded. */
void units_check(int64_t due_ms);

/* Looks in the store for those that are so far ahead that they would never be loaded. */
enum outcome units_check_far(struct store *store);

#endif
