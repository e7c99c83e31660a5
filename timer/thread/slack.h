/* config.slack: a thread reuses its last reading of the clock, plus the slack, while the cycle
 * counter shows that less than the slack has passed. The counter is never converted to time: the
 * window is what the slowest counter would count in that long. Whatever is in doubt reads the
 * clock.
 *
 *   the counter                      what happens
 *   is missing, or cores disagree    the system does not vouch for it, and there is no slack
 *   jumps forward                    it leaves the window
 *   jumps back, or stands still      it is not past its last value
 *   stops in suspend                 so does the clock
 *   restarts in suspend              every reading expires long before it is back in the window
 *   runs too slowly                  a check against the last reading closes the window for good */
#ifndef TIMER_THREAD_SLACK_H
#define TIMER_THREAD_SLACK_H

#include <stdatomic.h>
#include <stdbool.h>

#include "platform/clock.h"
#include "platform/compiler.h"

/* A thread's. Expired when zeroed. */
struct reading {
    int64_t bound;   /* The clock, plus the slack. */
    int64_t expiry;  /* The service's, when it was taken. */
    uint64_t cycles; /* From just before. */
    uint64_t age;    /* In cycles, at its last use. */
};

/* A service's. A late look costs only a late end of reuse, so most accesses are relaxed. Setting
 * `expiry` is not, nor the driver's load for its next pass: they pair as an arming does. */
struct slack {
    int64_t length; /* 0 if there is none. */
    _Atomic uint64_t window;
    struct reading first; /* What a thread's first reading is checked against. */
    /* Every reading expires when this changes, which the driver sees to at that time. Never while
     * there is no reading. */
    _Atomic int64_t expiry;
};

/* `now` was read after `cycles`. */
void slack_init(struct slack *slack, int64_t length, uint64_t cycles, int64_t now);

/* Whether the clock is still no later than the reading's bound. */
HOT bool slack_reuse(const struct slack *slack, struct reading *reading, uint64_t cycles) {
    const uint64_t age = cycles - reading->cycles;
    const bool is_fresh =
        age > reading->age && age < atomic_load_explicit(&slack->window, memory_order_relaxed) &&
        reading->expiry == atomic_load_explicit(&slack->expiry, memory_order_relaxed);
    reading->age = age;
    return is_fresh;
}

/* Takes a reading: `now`, which was read between the two counts. */
void slack_refresh(struct slack *slack, struct reading *reading, uint64_t before, int64_t now,
                   uint64_t after);

/* For the driver. */
void slack_expire(struct slack *slack, int64_t now);

#endif
