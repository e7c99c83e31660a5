/* The window: the tasks that wait in memory, and their timers.
 *
 * The timers fire in OUTPUT_LANE. These functions are for the store lane. */
#ifndef SCHEDULER_WINDOW_H
#define SCHEDULER_WINDOW_H

#include "scheduler/page.h"
#include "scheduler/position.h"

/* Callbacks in a lane run one at a time, so neither the store nor the output needs a lock. */
enum { STORE_LANE = 1, OUTPUT_LANE, LANES = OUTPUT_LANE };

struct window;

/* It records its firings in `positions`. */
struct window *window_create(tick_service *service, struct positions *positions);

/* Drops every task, and makes a firing that waits for the reader give up. Call it before the
 * service is stopped. */
void window_close(struct window *window);

/* Only once the service has been destroyed. */
void window_destroy(struct window *window);

/* Takes the page's tasks and drops those that it says are gone, and all after its end, in one step.
 * The window must then hold every unfired task up to that end, in `slots` as `snapshot` sees them.
 */
void window_apply(struct window *window, struct page *page, uint64_t slots, const char *snapshot);

/* Drops every task. */
void window_clear(struct window *window);

/* Drops the latest tasks until it takes at most `bytes`, and lowers *end to before them. */
void window_shrink(struct window *window, int64_t bytes, struct key *end);

/* The memory that its tasks and timers take. */
int64_t window_bytes(const struct window *window);

/* Lets it fire for a second from `followed`, when the store was last asked for changes, but not
 * after `lease_end`. It also stops a second after a firing whose position has not been saved. */
void window_permit(struct window *window, tick_ns followed, tick_ns lease_end);

/* Whether a task has waited past its time for more than a moment. */
bool window_is_late(struct window *window);

#endif
