/* Places entries in the wheel, and tracks which bucket comes next. */
#include "timer/queue/wheel.h"

/* Opening a bucket takes time, so a big bucket is opened ahead of its first deadline. */
enum { SMALL_BUCKET = 256 };
#define AHEAD_TO_WAKE TIME_MS

static int64_t bucket_open_ahead(const struct bucket *bucket) {
    const int64_t count = (int64_t)bucket->entries.count;
    return count < SMALL_BUCKET ? 0 : AHEAD_TO_WAKE + count * ENTRY_WORK_NS;
}

static void wheel_note(struct wheel *wheel, const struct bucket *bucket) {
    wheel->earliest = time_min(wheel->earliest, bucket->earliest);
    wheel->open_at =
        time_min(wheel->open_at, time_subtract(bucket->earliest, bucket_open_ahead(bucket)));
}

static void bucket_toggle(struct wheel *wheel, uint32_t number) {
    wheel->occupied[number / WORD_BITS] ^= bit_at(number);
}

/* Moves to `to` every bucket whose earliest deadline is `until` or earlier, and recomputes the
 * wheel's `earliest` and `open_at`. */
static void wheel_take_until(struct wheel *wheel, int64_t until, struct list *to) {
    wheel->earliest = wheel->open_at = TIME_NEVER;
    for (uint32_t word = 0; word < WHEEL_BUCKETS / WORD_BITS; word++) {
        for (uint64_t bits = wheel->occupied[word]; bits != 0; bits &= bits - 1) {
            const uint32_t number = word * WORD_BITS + bit_lowest(bits);
            struct bucket *bucket = &wheel->buckets[number];
            if (bucket->earliest > until) {
                wheel_note(wheel, bucket);
            } else {
                wheel->count -= bucket->entries.count;
                list_splice(to, &bucket->entries);
                bucket_toggle(wheel, number);
            }
        }
    }
}

static uint32_t bucket_for(const struct wheel *wheel, int64_t tick) {
    const struct wheel_shape shape = wheel->shape;
    const int64_t buckets = INT64_C(1) << shape.digit_bits;
    uint32_t level = 0;
    for (int64_t cursor = wheel->cursor; tick - cursor >= buckets && level + 1 < shape.levels;
         level++) {
        tick >>= shape.level_bits;
        cursor >>= shape.level_bits;
    }
    return level << shape.digit_bits | (uint32_t)(tick & (buckets - 1));
}

void wheel_init(struct wheel *wheel, struct wheel_shape shape) {
    *wheel = (struct wheel){.shape = shape, .earliest = TIME_NEVER, .open_at = TIME_NEVER};
    wheel->cursor = wheel_tick(wheel, TIME_MIN);
}

void wheel_follow(struct wheel *wheel, int64_t now) {
    const int64_t tick = time_min(wheel_tick(wheel, now), wheel_tick(wheel, wheel->earliest) - 1);
    wheel->cursor = time_max(wheel->cursor, tick);
}

bool wheel_add(struct wheel *wheel, struct pages *pages, const struct entry *entry) {
    const int64_t tick = wheel_tick(wheel, entry->deadline);
    if (wheel->shape.levels == 0 || tick <= wheel->cursor) {
        return false;
    }
    const uint32_t number = bucket_for(wheel, tick);
    struct bucket *bucket = &wheel->buckets[number];
    if (!list_push(&bucket->entries, pages, entry)) {
        return false;
    }
    if (bucket->entries.count == 1) {
        bucket_toggle(wheel, number);
        bucket->earliest = TIME_NEVER;
    }
    bucket->earliest = time_min(bucket->earliest, entry->deadline);
    wheel_note(wheel, bucket);
    wheel->count++;
    return true;
}

void wheel_open(struct wheel *wheel, struct list *to) {
    wheel->cursor = wheel_tick(wheel, wheel->earliest);
    wheel_take_until(wheel, wheel_opened_until(wheel), to);
}

void wheel_empty(struct wheel *wheel, struct list *to) {
    wheel_take_until(wheel, TIME_NEVER, to);
}

uint32_t wheel_next_bucket(const struct wheel *wheel, uint32_t number) {
    while (number < WHEEL_BUCKETS && !(wheel->occupied[number / WORD_BITS] & bit_at(number))) {
        number++;
    }
    return number;
}

struct segment *wheel_detach(struct wheel *wheel, uint32_t number) {
    struct list *entries = &wheel->buckets[number].entries;
    struct segment *segment = list_detach(entries);
    if (segment != NULL) {
        wheel->count -= segment_count(segment);
        if (entries->first == NULL) {
            bucket_toggle(wheel, number);
            /* This call takes no entries. It only recomputes `earliest` and `open_at`. */
            wheel_take_until(wheel, TIME_MIN, entries);
        }
    }
    return segment;
}
