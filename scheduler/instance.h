/* One running scheduler. */
#ifndef SCHEDULER_INSTANCE_H
#define SCHEDULER_INSTANCE_H

#include "scheduler/options.h"
#include "scheduler/store/store.h"

/* Fires tasks until SIGTERM, SIGINT or a failure, and returns the exit status. A process calls it
 * once, and then exits. */
int instance_run(struct store *store, const struct options *options);

#endif
