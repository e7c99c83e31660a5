/* The wheel: far entries, unsorted, in buckets by deadline. Its owner serialises calls.
 *
 * Time is cut into ticks. A cursor follows the clock, and an entry goes to the lowest level whose
 * buckets reach from the cursor to its tick. So a timer shares a bucket only with those that were
 * about as far away. The top level takes whatever is further still.
 *
 * Nothing turns. Each bucket knows its earliest deadline, and the owner opens the earliest tick
 * when it needs to, however much time has passed, and adds back the entries of later ticks. */
#ifndef TIMER_QUEUE_WHEEL_H
#define TIMER_QUEUE_WHEEL_H

#include "timer/queue/list.h"

enum { WHEEL_LEVELS = 8, WHEEL_BUCKETS = WHEEL_LEVELS << WHEEL_DIGIT_BITS };

struct wheel_shape {
    uint32_t levels;     /* With 0, the wheel takes nothing. */
    uint32_t digit_bits; /* A level has 2^digit_bits buckets, */
    uint32_t level_bits; /* each 2^level_bits times as wide as those below. */
    uint32_t tick_bits;  /* A tick lasts 2^tick_bits nanoseconds. */
};

struct bucket {
    struct list entries;
    int64_t earliest; /* No entry here is earlier. */
};

struct wheel {
    struct wheel_shape shape;
    int64_t cursor; /* A tick. Every entry here is in a later one. */
    size_t count;
    int64_t earliest; /* No entry here is earlier. */
    int64_t open_at;  /* When opening must start if every bucket is to be ready in time. */
    uint64_t occupied[WHEEL_BUCKETS / WORD_BITS];
    struct bucket buckets[WHEEL_BUCKETS];
};

void wheel_init(struct wheel *wheel, struct wheel_shape shape);

static inline int64_t wheel_tick(const struct wheel *wheel, int64_t deadline) {
    return deadline >> wheel->shape.tick_bits;
}

/* The last instant of the cursor's tick. */
static inline int64_t wheel_opened_until(const struct wheel *wheel) {
    const int64_t length = INT64_C(1) << wheel->shape.tick_bits;
    return wheel->cursor * length + (length - 1);
}

/* Moves the cursor on to `now`, as far as it can without passing an entry. */
void wheel_follow(struct wheel *wheel, int64_t now);

/* False if the cursor has reached the entry's tick, or there is no level or no memory for it. */
bool wheel_add(struct wheel *wheel, struct pages *pages, const struct entry *entry);

/* Moves the cursor to the tick of wheel.earliest, and every bucket that has entries there to `to`.
 */
void wheel_open(struct wheel *wheel, struct list *to);

/* Moves every entry to `to`. */
void wheel_empty(struct wheel *wheel, struct list *to);

/* The first bucket from `number` on that has entries, or WHEEL_BUCKETS. */
uint32_t wheel_next_bucket(const struct wheel *wheel, uint32_t number);

/* Hands a bucket's first segment over to the caller, or returns null. */
struct segment *wheel_detach(struct wheel *wheel, uint32_t number);

#endif
