/* Takes readings of the clock, checks the cycle counter against them, and expires them. */
#include "timer/thread/slack.h"

#include "platform/cycles.h"

#define READINGS_LAST (100 * TIME_MS)
/* The counter's speed is not checked over a shorter time than this, because reading the counter is
 * itself too coarse. */
#define CHECK_LEAST (10 * TIME_US)

void slack_init(struct slack *slack, int64_t length, uint64_t cycles, int64_t now) {
    slack->length = length;
    slack->first = (struct reading){.bound = time_add(now, length), .cycles = cycles};
    atomic_init(&slack->window, (uint64_t)length / CYCLE_NS_MOST);
    atomic_init(&slack->expiry, TIME_NEVER);
}

void slack_refresh(struct slack *slack, struct reading *reading, uint64_t before, int64_t now,
                   uint64_t after) {
    const int64_t bound = time_add(now, slack->length);
    const struct reading last = reading->expiry != 0 ? *reading : slack->first;
    const int64_t elapsed = time_subtract(bound, last.bound);
    if (elapsed < CHECK_LEAST && reading->expiry == 0) {
        /* The counter is still unchecked, so this bound is used once and the reading stays
         * expired. */
        reading->bound = bound;
        return;
    }
    if (elapsed >= CHECK_LEAST && (int64_t)(after - last.cycles) < elapsed / CYCLE_NS_MOST) {
        atomic_store_explicit(&slack->window, 0, memory_order_relaxed);
    }
    int64_t expiry = atomic_load_explicit(&slack->expiry, memory_order_relaxed);
    const int64_t next = time_add(now, READINGS_LAST);
    if (expiry == TIME_NEVER && atomic_compare_exchange_strong(&slack->expiry, &expiry, next)) {
        expiry = next;
    }
    *reading = (struct reading){.bound = bound, .expiry = expiry, .cycles = before};
}

void slack_expire(struct slack *slack, int64_t now) {
    if (atomic_load_explicit(&slack->expiry, memory_order_relaxed) <= now) {
        atomic_store_explicit(&slack->expiry, TIME_NEVER, memory_order_relaxed);
    }
}
