/* The window: the tasks of the next second, held as timers until they are written and checkpointed.
 *
 * The timers fire in OUTPUT_LANE. These functions are for one thread at a time. */
#ifndef SCHEDULER_WINDOW_H
#define SCHEDULER_WINDOW_H

#include <tickpool.h>

#include "examples/scheduler/store.h"

/* Callbacks in a lane run one at a time, so neither the store nor the output needs a lock. */
enum { STORE_LANE = 1, OUTPUT_LANE, LANES = OUTPUT_LANE };

enum { LOOKAHEAD_MS = 1000 };

struct window;

struct window *window_create(tick_service *service, struct store *store);

/* Only once the service has been destroyed. */
void window_destroy(struct window *window);

/* Makes the window match the earliest tasks before `horizon_ms` in those of `slots` that `token`
 * holds. Its tasks may then fire for a second, but never after `lease_end`. */
enum outcome window_refresh(struct window *window, int64_t token, tick_ns lease_end, uint64_t slots,
                            int64_t horizon_ms);

/* Whether the last refresh loaded a task that was already due. */
bool window_is_behind(const struct window *window);

/* Deletes from the store the tasks that have been written. */
enum outcome window_checkpoint(struct window *window, int64_t token);

/* Drops the unwritten tasks, which now belong to others. The written ones stay for a checkpoint
 * under the next token, so that even instances that keep evicting each other make progress. */
void window_abandon(struct window *window);

/* The slots that it has tasks of. */
uint64_t window_slots(const struct window *window);

#endif
