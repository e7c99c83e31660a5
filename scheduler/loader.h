/* Keeps the window equal to the next five minutes of the store, or as much of them as fits. */
#ifndef SCHEDULER_LOADER_H
#define SCHEDULER_LOADER_H

#include "scheduler/lease.h"
#include "scheduler/window.h"

struct loader {
    struct lease *lease;
    struct window *window;
    struct positions *positions;
    int64_t memory_mb; /* The cap, for the whole process. */

    struct key end;       /* The window has every unfired task up to here. */
    int64_t peak_bytes;   /* Of the window, since the heap was last trimmed. */
    tick_ns next_warning; /* About the cap. */
};

/* Empties the window, so that loading starts over. */
void loader_reset(struct loader *loader);

/* Applies the changes since the lease's snapshot, and advances that. *is_fenced tells that nothing
 * was done, because the token or the snapshot no longer stands. */
enum outcome loader_follow(struct loader *loader, bool *is_fenced);

/* Loads one more page, if there is room. *has_more tells whether to call again at once. */
enum outcome loader_extend(struct loader *loader, bool *has_more);

#endif
