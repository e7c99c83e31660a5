/* The wheel: far hints, unsorted, in buckets by deadline. Its owner serialises calls.
 *
 * Time is cut into ticks, and a tick's number into digits. A hint goes to the level of the highest
 * digit in which its tick differs from the cursor, and there to the bucket of that digit. The top
 * level takes whatever is further still, so a wheel of one level is a hashed wheel with rounds.
 *
 * Nothing turns. Each bucket knows its earliest deadline, and the owner opens the earliest bucket
 * when it needs to, however much time has passed, and adds back the hints of later ticks. */
#ifndef TIMER_WHEEL_H
#define TIMER_WHEEL_H

#include "timer/hint.h"

enum { WHEEL_BUCKETS = 512, WHEEL_WORD_BITS = 64 };

struct wheel_shape {
    uint32_t levels;     /* With 0, the wheel takes nothing. */
    uint32_t digit_bits; /* levels * 2^digit_bits is at most WHEEL_BUCKETS. */
    uint32_t tick_bits;  /* A tick lasts 2^tick_bits nanoseconds. */
};

struct bucket {
    struct hint_list hints;
    int64_t earliest; /* No hint here is earlier. */
};

struct wheel {
    struct wheel_shape shape;
    int64_t cursor; /* The tick opened last. Every hint here is in a later one. */
    size_t count;
    int64_t earliest; /* No hint here is earlier. */
    int64_t open_at;  /* When opening must start if every bucket is to be ready in time. */
    uint64_t occupied[WHEEL_BUCKETS / WHEEL_WORD_BITS];
    struct bucket buckets[WHEEL_BUCKETS];
};

void wheel_init(struct wheel *wheel, struct wheel_shape shape);
void wheel_clear(struct wheel *wheel, struct memory *memory);

static inline int64_t wheel_tick(const struct wheel *wheel, int64_t deadline) {
    return deadline >> wheel->shape.tick_bits;
}

/* The last instant of the cursor's tick. */
static inline int64_t wheel_opened_until(const struct wheel *wheel) {
    const int64_t length = INT64_C(1) << wheel->shape.tick_bits;
    return wheel->cursor * length + (length - 1);
}

/* False if the hint's tick has been opened, if there is no level or no memory for it, or if it
 * alone would make a big bucket overdue at `now`. At TIME_DAWN nothing is overdue. */
bool wheel_add(struct wheel *wheel, struct memory *memory, const struct hint *hint, int64_t now);

/* Moves the earliest bucket's hints to `to`, and the cursor to the tick of wheel.earliest. */
void wheel_open(struct wheel *wheel, struct hint_list *to);

/* Hands a bucket's first segment over to the caller, or returns null. */
struct segment *wheel_detach(struct wheel *wheel, uint32_t bucket);

#endif
