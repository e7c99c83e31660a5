/* The wheel holds far entries, unsorted, in buckets by deadline. Its owner serialises calls.
 *
 * Time is cut into ticks. A cursor follows the clock, and an entry goes to the lowest level whose
 * buckets reach from the cursor to the entry's tick. So a timer shares a bucket only with timers
 * that were about as far away. The top level takes whatever is further still.
 *
 * The wheel does no work for each tick that passes. Each bucket knows its earliest deadline. The
 * owner opens the earliest tick when it needs to, however much time has passed, and adds back the
 * entries that belong to later ticks. */
#ifndef TIMER_QUEUE_WHEEL_H
#define TIMER_QUEUE_WHEEL_H

#include "timer/queue/list.h"

enum { WHEEL_LEVELS = 8, WHEEL_BUCKETS = WHEEL_LEVELS << WHEEL_DIGIT_BITS };

struct wheel_shape {
    uint32_t levels;     /* A wheel with 0 levels takes no entries. */
    uint32_t digit_bits; /* A level has 2^digit_bits buckets. */
    uint32_t level_bits; /* A bucket is 2^level_bits times as wide as one on the level below. */
    uint32_t tick_bits;  /* A tick lasts 2^tick_bits nanoseconds. */
};

struct bucket {
    struct list entries;
    int64_t earliest; /* No entry in the bucket is earlier than this time. */
};

struct wheel {
    struct wheel_shape shape;
    int64_t cursor; /* The cursor is a tick. Every entry in the wheel is in a later tick. */
    size_t count;
    int64_t earliest; /* No entry in the wheel is earlier than this time. */
    int64_t open_at;  /* Opening must start by this time if every bucket is to be ready in time. */
    uint64_t occupied[WHEEL_BUCKETS / WORD_BITS];
    struct bucket buckets[WHEEL_BUCKETS];
};

void wheel_init(struct wheel *wheel, struct wheel_shape shape);

static inline int64_t wheel_tick(const struct wheel *wheel, int64_t deadline) {
    return deadline >> wheel->shape.tick_bits;
}

/* Returns the last nanosecond of the cursor's tick. */
static inline int64_t wheel_opened_until(const struct wheel *wheel) {
    const int64_t length = INT64_C(1) << wheel->shape.tick_bits;
    return wheel->cursor * length + (length - 1);
}

/* Moves the cursor on towards `now`, as far as it can go without reaching an entry's tick. */
void wheel_follow(struct wheel *wheel, int64_t now);

/* Adds the entry. Returns false if the cursor has reached the entry's tick, the wheel has no
 * levels, or there is no memory. */
bool wheel_add(struct wheel *wheel, struct pages *pages, const struct entry *entry);

/* Moves the cursor to the tick of wheel.earliest. Every bucket that has entries in that tick is
 * emptied into `to`. */
void wheel_open(struct wheel *wheel, struct list *to);

/* Moves every entry to `to`. */
void wheel_empty(struct wheel *wheel, struct list *to);

/* Returns the first bucket from `number` on that has entries, or WHEEL_BUCKETS if none has. */
uint32_t wheel_next_bucket(const struct wheel *wheel, uint32_t number);

/* Removes a bucket's first segment and gives it to the caller. Returns null if the bucket is
 * empty. */
struct segment *wheel_detach(struct wheel *wheel, uint32_t number);

#endif
