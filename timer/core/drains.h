/* Which firings the drains in progress wait for. A drain waits for the firings that there were when
 * it began, and for what their callbacks arm. Any other firing that is armed meanwhile is marked as
 * exempt. Timers pay nothing for this while nobody drains. Any thread may call. */
#ifndef TIMER_CORE_DRAINS_H
#define TIMER_CORE_DRAINS_H

#include "timer/core/core.h"

/* What one drain waits for. */
struct drain {
    int64_t until, began;
};

/* Whether a firing that is due then, on the service's clock, counts. A post is due at TIME_MIN. */
static inline bool drain_counts(struct drain drain, int64_t due, bool repeats) {
    return due != TIME_NEVER && due <= (repeats ? time_min(drain.until, drain.began) : drain.until);
}

void drains_enter(struct core *core, struct drain drain);
void drains_leave(struct core *core);

/* A timer can be pending while it runs, so it has two marks. */
enum drain_mark {
    MARK_PENDING, /* Its pending firing is exempt. */
    MARK_RUN,     /* Its running callback is exempt, and so is its release. */
};

/* These two are for a locked timer while there is a drain: one that has just been armed, and one
 * whose callback is about to start. */
void drains_note_arming(struct core *core, struct locked_slot locked, int64_t deadline,
                        bool was_pending);
void drains_note_run(struct core *core, uint32_t index);

/* For a timer that the caller has locked, or is running. */
bool drains_exempt(const struct core *core, uint32_t index, enum drain_mark mark);

#endif
