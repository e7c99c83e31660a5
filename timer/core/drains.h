/* Which timers the drains in progress wait for. A drain waits for the timers that there were when
 * it began, and for what their callbacks arm. Any other timer that is armed meanwhile is marked as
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

/* For a timer that has just been armed while there is a drain. */
void drains_note_arming(struct core *core, struct locked_slot locked, int64_t deadline,
                        bool was_idle);

/* For a timer that the caller has locked, or is running. */
bool drains_exempt(const struct core *core, uint32_t index);

#endif
