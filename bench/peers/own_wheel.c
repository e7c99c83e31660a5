/* What a demanding server writes for itself: a hierarchical wheel for each thread, with a tick of
 * about a millisecond and intrusive nodes. Each wheel has a mutex, so that another thread may
 * cancel; built with BARE, it has none. There is no order within a tick, and no pool: a thread runs
 * its own wheel whenever it waits, and before it exits. */
#include <string.h>

#include "bench/harness/crew.h"
#include "bench/peers/peer.h"

enum { TICK_BITS = 20, LEVEL_BITS = 8, WIDTH = 1 << LEVEL_BITS, LEVELS = 4, TOP_BIT = 31 };
enum { WHEELS_MAX = 256, CALLS_MAX = 64 };

struct call {
    void (*callback)(void *arg);
    void *arg;
};

struct peer_timer {
    struct call call;
    struct peer_timer *next;
    struct peer_timer **link; /* What points to this timer, or null if it is not queued. */
    uint32_t tick;            /* It fires when this begins. May be later than its bucket. */
    uint32_t owner;           /* The index of the wheel that it was last armed on. */
};

const size_t peer_timer_size = sizeof(struct peer_timer);

/* A timer's level is the highest digit in which its tick differs from `current`. */
struct wheel {
    alignas(APART) pthread_mutex_t lock; /* Guards the rest, and the timers in the buckets. */
    uint32_t current;                    /* The next tick to expire. */
    struct peer_timer *buckets[LEVELS][WIDTH];
};

static struct wheel wheels[WHEELS_MAX];
static _Atomic uint32_t wheels_taken;
static _Thread_local uint32_t own_index; /* 0 until the thread has a wheel. */
static pthread_key_t exiting;
static int64_t origin; /* Of the ticks, which last for 52 days. */
static bool relinking; /* A reset always moves the timer to another bucket. */

#ifdef BARE
static const bool locking = false;
#else
static const bool locking = true;
#endif

static void lock(struct wheel *wheel) {
    if (locking) {
        pthread_mutex_lock(&wheel->lock);
    }
}

static void unlock(struct wheel *wheel) {
    if (locking) {
        pthread_mutex_unlock(&wheel->lock);
    }
}

static uint32_t tick_of(int64_t time) {
    return (uint32_t)((time - origin) >> TICK_BITS);
}

static inline void file(struct wheel *wheel, struct peer_timer *timer, uint32_t tick) {
    tick = tick > wheel->current ? tick : wheel->current;
    const int level = (TOP_BIT - __builtin_clz((tick ^ wheel->current) | 1)) / LEVEL_BITS;
    struct peer_timer **bucket = &wheel->buckets[level][(tick >> (level * LEVEL_BITS)) % WIDTH];
    timer->tick = tick;
    timer->link = bucket;
    timer->next = *bucket;
    if (timer->next) {
        timer->next->link = &timer->next;
    }
    *bucket = timer;
}

static inline void unlink_timer(struct peer_timer *timer) {
    if (timer->link) {
        *timer->link = timer->next;
        if (timer->next) {
            timer->next->link = timer->link;
        }
        timer->link = NULL;
    }
}

/* Moves to the next tick, and brings down the buckets that begin with it. */
static void advance(struct wheel *wheel) {
    wheel->current++;
    for (int level = __builtin_ctz(wheel->current) / LEVEL_BITS; level > 0; level--) {
        struct peer_timer **bucket =
            &wheel->buckets[level][(wheel->current >> (level * LEVEL_BITS)) % WIDTH];
        struct peer_timer *timer = *bucket;
        *bucket = NULL;
        for (struct peer_timer *next; timer; timer = next) {
            next = timer->next;
            file(wheel, timer, timer->tick);
        }
    }
}

/* Removes up to CALLS_MAX timers that are due by tick `now`, and returns how many. */
static size_t take_due(struct wheel *wheel, uint32_t now, struct call *calls) {
    size_t count = 0;
    lock(wheel);
    while (count < CALLS_MAX && wheel->current <= now) {
        struct peer_timer *timer = wheel->buckets[0][wheel->current % WIDTH];
        if (!timer) {
            advance(wheel);
            continue;
        }
        unlink_timer(timer);
        if (timer->tick > wheel->current) {
            file(wheel, timer, timer->tick);
        } else {
            calls[count++] = timer->call;
        }
    }
    unlock(wheel);
    return count;
}

void peer_wait_until(int64_t deadline) {
    for (;;) {
        const int64_t now = clock_now();
        struct call calls[CALLS_MAX];
        for (size_t count;
             own_index && (count = take_due(&wheels[own_index], tick_of(now), calls));) {
            for (size_t i = 0; i < count; i++) {
                calls[i].callback(calls[i].arg);
            }
        }
        if (now >= deadline) {
            return;
        }
        const int64_t next_tick = origin + ((int64_t)(tick_of(now) + 1) << TICK_BITS);
        sleep_until(next_tick < deadline ? next_tick : deadline);
    }
}

static bool is_empty(struct wheel *wheel) {
    static struct peer_timer *const none[LEVELS][WIDTH];
    lock(wheel);
    const bool empty = memcmp(wheel->buckets, none, sizeof none) == 0;
    unlock(wheel);
    return empty;
}

static void run_until_empty(void *wheel) {
    while (!is_empty(wheel)) {
        peer_wait_until(clock_now() + MS);
    }
}

static __attribute__((noinline, cold)) void take_wheel(void) {
    own_index = ++wheels_taken;
    must(own_index < WHEELS_MAX, "finding a wheel for this thread");
    struct wheel *wheel = &wheels[own_index];
    pthread_mutex_init(&wheel->lock, NULL);
    wheel->current = tick_of(clock_now());
    must(pthread_setspecific(exiting, wheel) == 0, "pthread_setspecific");
}

void peer_start(const char *variant) {
    relinking = strcmp(variant, "relinking") == 0;
    must(relinking || strcmp(variant, "default") == 0, "finding that variant");
    origin = clock_now();
    must(pthread_key_create(&exiting, run_until_empty) == 0, "pthread_key_create");
}

void peer_init(struct peer_timer *timer) {
    timer->call.callback = timer_fired;
}

static inline void arm(struct peer_timer *timer, int64_t deadline, void *arg) {
    if (!own_index) {
        take_wheel();
    }
    struct wheel *wheel = &wheels[own_index];
    timer->call.arg = arg;
    timer->owner = own_index;
    lock(wheel);
    file(wheel, timer, tick_of(deadline) + 1);
    unlock(wheel);
}

void peer_at(struct peer_timer *timer, int64_t deadline, void *arg) {
    arm(timer, deadline, arg);
}

void peer_after(struct peer_timer *timer, int64_t delay, void *arg) {
    arm(timer, clock_now() + delay, arg);
}

/* A timer that moves later stays where it is until its bucket comes up. It also stays on its wheel:
 * the bare one allows that only because no workload resets while the owner is running it. */
void peer_reset(struct peer_timer *timer, int64_t delay, void *arg) {
    (void)arg;
    __builtin_prefetch(&timer->tick, 1);
    const uint32_t tick = tick_of(clock_now() + delay) + 1;
    struct wheel *wheel = &wheels[timer->owner];
    lock(wheel);
    if (tick >= timer->tick && !relinking) {
        timer->tick = tick;
    } else {
        unlink_timer(timer);
        file(wheel, timer, tick);
    }
    unlock(wheel);
}

void peer_cancel(struct peer_timer *timer) {
    struct wheel *wheel = &wheels[timer->owner];
    lock(wheel);
    unlink_timer(timer);
    unlock(wheel);
}
