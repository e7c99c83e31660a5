/* What the command line says about a run. */
#ifndef SCHEDULER_OPTIONS_H
#define SCHEDULER_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

struct options {
    int64_t lease_ms;
    int64_t memory_mb;
    bool until_empty;
    char *const *command; /* The worker and its arguments, or null for plain output. */
    int64_t attempts;
    int64_t timeout_ms; /* 0 for none. */
};

#endif
