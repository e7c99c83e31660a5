/* Placing hints in the wheel, and knowing which bucket comes next. */
#include "timer/wheel.h"

/* Opening a bucket takes time, so a big one is opened ahead: by several times what cascading and
 * sorting cost on a slow core, since the tick thread may have to share it. */
enum { SMALL_BUCKET = 256 };
#define LEAD_PER_HINT INT64_C(400)
#define LEAD_TO_WAKE TIME_MS

static int64_t bucket_lead(const struct bucket *bucket) {
    const int64_t count = (int64_t)bucket->hints.count;
    return count < SMALL_BUCKET ? 0 : LEAD_TO_WAKE + count * LEAD_PER_HINT;
}

/* Whether a hint would be due before the bucket could be opened, while those in it can wait. */
static bool bucket_would_delay(const struct bucket *bucket, const struct hint *hint, int64_t now) {
    const int64_t ready = time_add(now, bucket_lead(bucket));
    return bucket->hints.count >= SMALL_BUCKET && hint->deadline < ready &&
           ready <= bucket->earliest;
}

static void wheel_note(struct wheel *wheel, const struct bucket *bucket) {
    wheel->earliest = time_min(wheel->earliest, bucket->earliest);
    wheel->open_at = time_min(wheel->open_at, time_add(bucket->earliest, -bucket_lead(bucket)));
}

/* Recomputes `earliest` and `open_at`, and returns the earliest bucket's number. */
static uint32_t wheel_survey(struct wheel *wheel) {
    uint32_t first = 0;
    wheel->earliest = wheel->open_at = TIME_NEVER;
    for (uint32_t word = 0; word < WHEEL_BUCKETS / WHEEL_WORD_BITS; word++) {
        for (uint64_t bits = wheel->occupied[word]; bits != 0; bits &= bits - 1) {
            const uint32_t number = word * WHEEL_WORD_BITS + (uint32_t)__builtin_ctzll(bits);
            first = wheel->buckets[number].earliest < wheel->earliest ? number : first;
            wheel_note(wheel, &wheel->buckets[number]);
        }
    }
    return first;
}

static void bucket_toggle(struct wheel *wheel, uint32_t number) {
    wheel->occupied[number / WHEEL_WORD_BITS] ^= UINT64_C(1) << number % WHEEL_WORD_BITS;
}

static void bucket_vacate(struct wheel *wheel, uint32_t number) {
    bucket_toggle(wheel, number);
    wheel_survey(wheel);
}

static uint32_t bucket_for(const struct wheel *wheel, int64_t tick) {
    const uint32_t bits = wheel->shape.digit_bits;
    uint64_t digits = (uint64_t)tick;
    uint32_t level = 0;
    for (uint64_t differing = (digits ^ (uint64_t)wheel->cursor) >> bits;
         differing != 0 && level + 1 < wheel->shape.levels; differing >>= bits) {
        digits >>= bits;
        level++;
    }
    return level << bits | (uint32_t)(digits & ((1U << bits) - 1));
}

void wheel_init(struct wheel *wheel, struct wheel_shape shape) {
    *wheel = (struct wheel){.shape = shape, .earliest = TIME_NEVER, .open_at = TIME_NEVER};
}

void wheel_clear(struct wheel *wheel, struct memory *memory) {
    for (uint32_t number = 0; number < WHEEL_BUCKETS; number++) {
        list_clear(&wheel->buckets[number].hints, memory);
    }
    wheel_init(wheel, wheel->shape);
}

bool wheel_add(struct wheel *wheel, struct memory *memory, const struct hint *hint, int64_t now) {
    const int64_t tick = wheel_tick(wheel, hint->deadline);
    if (wheel->shape.levels == 0 || tick <= wheel->cursor) {
        return false;
    }
    const uint32_t number = bucket_for(wheel, tick);
    struct bucket *bucket = &wheel->buckets[number];
    if (bucket_would_delay(bucket, hint, now) || !list_push(&bucket->hints, memory, hint)) {
        return false;
    }
    if (bucket->hints.count == 1) {
        bucket_toggle(wheel, number);
        bucket->earliest = TIME_NEVER;
    }
    bucket->earliest = time_min(bucket->earliest, hint->deadline);
    wheel_note(wheel, bucket);
    wheel->count++;
    return true;
}

void wheel_open(struct wheel *wheel, struct hint_list *to) {
    const uint32_t number = wheel_survey(wheel);
    wheel->cursor = wheel_tick(wheel, wheel->earliest);
    wheel->count -= wheel->buckets[number].hints.count;
    list_splice(to, &wheel->buckets[number].hints);
    bucket_vacate(wheel, number);
}

struct segment *wheel_detach(struct wheel *wheel, uint32_t bucket) {
    struct segment *segment = list_detach(&wheel->buckets[bucket].hints);
    if (segment != NULL) {
        wheel->count -= segment_count(segment);
        if (wheel->buckets[bucket].hints.first == NULL) {
            bucket_vacate(wheel, bucket);
        }
    }
    return segment;
}
