/* Keeps the window in step with `task`. For the store thread.
 *
 * The window has every task of the loader's slots up to the cursor, as of the position. Each call
 * that reads must come after loader_follow, in the same transaction. */
#ifndef SCHEDULER_LOADER_H
#define SCHEDULER_LOADER_H

#include "scheduler/lease.h"
#include "scheduler/memory.h"

struct loader {
    struct lease *lease;
    struct window *window;
    struct memory memory;

    uint64_t slots;
    struct key cursor;  /* Of the first task that is not loaded. */
    int64_t lacks;      /* The room that this task needs, if it is large and did not fit. */
    uint64_t new_slots; /* Those of the slots that have a cursor of their own, further back. */
    struct key new_cursor;
    int64_t horizon_ms; /* No task that is due later has ever been loaded. */
    int64_t next_warning_ms;

    char *position; /* In the log; null before the first look. */
    int64_t position_number;
    char *fingerprint;
    bool may_displace; /* Whether a row can go without a trace in the log. */
};

/* Applies the changes since the last call. If the instance is fenced, it does nothing. */
enum outcome loader_follow(struct loader *loader, bool *is_fenced);

/* Drops the tasks of the next second whose rows have been displaced. */
enum outcome loader_verify(struct loader *loader);

/* Loads the next page, if there is room. */
enum outcome loader_extend(struct loader *loader, bool *has_more);

void loader_add_slots(struct loader *loader, uint64_t slots);
void loader_drop_slots(struct loader *loader, uint64_t slots);

/* Forgets the slots, the position and every task. */
void loader_reset(struct loader *loader);

/* Whether a task is late, in the window or because it is not loaded yet. */
bool loader_is_late(const struct loader *loader);

#endif
