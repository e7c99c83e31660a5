/* Implements config.slack. A thread reuses its last reading of the clock, plus the slack, while the
 * cycle counter shows that less than the slack has passed. The counter is never converted to time.
 * Instead a reading is good for a window of as many cycles as the slowest counter would count
 * during the slack. In any doubt the thread reads the clock.
 *
 *   if the counter                   then
 *   is missing, or cores disagree    the system does not vouch for it, and there is no slack
 *   jumps forward                    it leaves the window, so the clock is read
 *   jumps back, or stands still      it is not past its last value, so the clock is read
 *   stops in suspend                 the clock stops too
 *   restarts in suspend              every reading expires long before it is back in the window
 *   runs too slowly                  a check against the last reading closes the window for good */
#ifndef TIMER_THREAD_SLACK_H
#define TIMER_THREAD_SLACK_H

#include <stdatomic.h>
#include <stdbool.h>

#include "platform/clock.h"
#include "platform/compiler.h"

/* One thread's last reading of the clock. A zeroed reading has expired. */
struct reading {
    int64_t bound;   /* The time that the clock showed, plus the slack. */
    int64_t expiry;  /* The value of slack.expiry when the reading was taken. */
    uint64_t cycles; /* The cycle counter just before the clock was read. */
    uint64_t age;    /* The reading's age in cycles when it was last used. */
};

/* One service's slack. A thread that sees a change late only reuses its reading a little longer, so
 * most accesses are relaxed. Setting `expiry`, and the driver's load of it when planning a pass,
 * are sequentially consistent: they pair as an arming and the driver do at the core's `wake_at`. */
struct slack {
    int64_t length; /* The slack in nanoseconds, or 0 if the service has none. */
    _Atomic uint64_t window;
    struct reading first; /* Each thread's first reading is checked against this one. */
    /* Every reading expires when this value changes, and the driver changes it when this time
     * comes. The value is TIME_NEVER while no thread has a reading. */
    _Atomic int64_t expiry;
};

/* The caller has read the clock, `now`, after the cycle counter, `cycles`. */
void slack_init(struct slack *slack, int64_t length, uint64_t cycles, int64_t now);

/* Returns true if the counter, `cycles`, shows that the clock has not passed the reading's
 * bound. */
HOT bool slack_reuse(const struct slack *slack, struct reading *reading, uint64_t cycles) {
    const uint64_t age = cycles - reading->cycles;
    const bool is_fresh =
        age > reading->age && age < atomic_load_explicit(&slack->window, memory_order_relaxed) &&
        reading->expiry == atomic_load_explicit(&slack->expiry, memory_order_relaxed);
    reading->age = age;
    return is_fresh;
}

/* Stores a new reading. The caller has read the clock, `now`, between two readings of the cycle
 * counter, `before` and `after`. */
void slack_refresh(struct slack *slack, struct reading *reading, uint64_t before, int64_t now,
                   uint64_t after);

/* Expires every thread's reading if the time has come. Only the driver calls this function. */
void slack_expire(struct slack *slack, int64_t now);

#endif
