/* Tracks which firings the drains in progress wait for. Such a firing is said to count. A drain
 * waits for the firings that existed when it began, and for those that their callbacks arm. Any
 * other firing that is armed meanwhile is marked as exempt. While there is no drain, timers pay
 * only for a test of CORE_DRAINING. Any thread may call these functions. */
#ifndef TIMER_CORE_DRAINS_H
#define TIMER_CORE_DRAINS_H

#include "timer/core/core.h"

/* One drain waits for firings that are due by `until`. A repeating timer's firing must also have
 * been due when the drain `began`. */
struct drain {
    int64_t until, began;
};

/* Returns whether the drain waits for a firing that is due at `due` on the service's clock. A post
 * is due at TIME_MIN. */
static inline bool drain_counts(struct drain drain, int64_t due, bool repeats) {
    return due != TIME_NEVER && due <= (repeats ? time_min(drain.until, drain.began) : drain.until);
}

void drains_enter(struct core *core, struct drain drain);
void drains_leave(struct core *core);

/* A timer can be pending while it runs, so it has two marks. */
enum drain_mark {
    MARK_PENDING, /* The timer's pending firing is exempt. */
    MARK_RUN,     /* The timer's running callback is exempt, and so is its release. */
};

/* These functions set the marks of a locked timer while a drain is in progress. The first is for a
 * timer that a caller has just armed, the second for a timer whose callback is about to start, and
 * the third for a repeating timer that has just been armed for its next period. */
void drains_note_arming(struct core *core, struct locked_slot locked, int64_t deadline,
                        bool was_pending);
void drains_note_run(struct core *core, uint32_t index);
void drains_note_repeat(struct core *core, struct locked_slot locked, int64_t deadline);

/* Returns whether the timer has that mark. The caller has locked the timer, or is running it. */
bool drains_exempt(const struct core *core, uint32_t index, enum drain_mark mark);

#endif
