/* The baseline mutex + hierarchical wheel: doubly linked buckets, a tick of about a millisecond,
 * and no wake-up for an empty tick. Timers within a tick fire at its end, in no order. */
#include "bench/harness/basics.h"
#include "bench/peers/locked.h"

enum { TICK_BITS = 20, LEVEL_BITS = 6, WIDTH = 1 << LEVEL_BITS, LEVELS = 8, TOP_BIT = 63 };

struct peer_timer {
    struct call call;
    uint64_t tick;
    struct peer_timer *next;
    struct peer_timer **link; /* What points to this timer, or null if it is not queued. */
};

const size_t peer_timer_size = sizeof(struct peer_timer);

/* A timer's level is the highest digit in which its tick differs from `current`. */
static struct peer_timer *buckets[LEVELS][WIDTH];
static uint64_t occupied[LEVELS]; /* A bit stays set until its bucket's time comes. */
static uint64_t current;

static void file(struct peer_timer *timer) {
    const int level = (TOP_BIT - __builtin_clzll((timer->tick ^ current) | 1)) / LEVEL_BITS;
    const uint64_t digit = (timer->tick >> (level * LEVEL_BITS)) % WIDTH;
    timer->link = &buckets[level][digit];
    timer->next = *timer->link;
    if (timer->next) {
        timer->next->link = &timer->next;
    }
    *timer->link = timer;
    occupied[level] |= UINT64_C(1) << digit;
}

void queue_remove_locked(struct peer_timer *timer) {
    if (timer->link) {
        *timer->link = timer->next;
        if (timer->next) {
            timer->next->link = timer->link;
        }
        timer->link = NULL;
    }
}

void queue_set_locked(struct peer_timer *timer, int64_t deadline) {
    const uint64_t tick = ((uint64_t)deadline >> TICK_BITS) + 1;
    queue_remove_locked(timer);
    timer->tick = tick > current ? tick : current;
    file(timer);
}

/* The earliest occupied bucket, and the tick at which it starts. */
struct place {
    int level, digit;
    uint64_t tick;
};

static struct place earliest(void) {
    for (int level = 0; level < LEVELS; level++) {
        if (occupied[level]) {
            const int digit = __builtin_ctzll(occupied[level]);
            const int shift = level * LEVEL_BITS;
            const uint64_t above = (current >> shift) / WIDTH * WIDTH;
            return (struct place){level, digit, (above + (uint64_t)digit) << shift};
        }
    }
    return (struct place){.tick = INT64_MAX >> TICK_BITS};
}

struct peer_timer *queue_take_locked(int64_t now) {
    const uint64_t now_tick = (uint64_t)now >> TICK_BITS;
    while (!buckets[0][current % WIDTH]) {
        occupied[0] &= ~(UINT64_C(1) << current % WIDTH);
        const struct place place = earliest();
        if (place.tick > now_tick) {
            current = now_tick;
            return NULL;
        }
        current = place.tick;
        if (place.level > 0) {
            struct peer_timer *timer = buckets[place.level][place.digit];
            buckets[place.level][place.digit] = NULL;
            occupied[place.level] &= ~(UINT64_C(1) << place.digit);
            for (struct peer_timer *next; timer; timer = next) {
                next = timer->next;
                file(timer);
            }
        }
    }
    struct peer_timer *timer = buckets[0][current % WIDTH];
    queue_remove_locked(timer);
    return timer;
}

int64_t queue_next_locked(void) {
    return (int64_t)(earliest().tick << TICK_BITS);
}
