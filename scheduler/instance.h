/* One running scheduler. */
#ifndef SCHEDULER_INSTANCE_H
#define SCHEDULER_INSTANCE_H

#include "scheduler/store/store.h"

struct options {
    int64_t lease_ms;
    int64_t memory_mb;
    bool until_empty;
};

/* Fires tasks until SIGTERM, SIGINT or a failure, and returns the exit status. */
int instance_run(struct store *store, struct options options);

#endif
