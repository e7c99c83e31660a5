/* A timer's setting: its arithmetic, and its 128-bit word. */
#include "posix/setting.h"

#include <tickpool.h>

#ifdef __x86_64__
#define WIDE_ATOMICS __attribute__((target("cx16"), noinline))
#else
#define WIDE_ATOMICS
#endif

/* Each half of the word holds a time, which is never negative, above one flag. */
static unsigned __int128 word_pack(struct setting setting) {
    const uint64_t high = (uint64_t)setting.deadline << 1 | (setting.base == BASE_WALL);
    const uint64_t low = (uint64_t)setting.interval << 1 | setting.is_owed;
    return (unsigned __int128)high << 64 | low;
}

static struct setting word_unpack(unsigned __int128 word) {
    const uint64_t high = (uint64_t)(word >> 64);
    const uint64_t low = (uint64_t)word;
    return (struct setting){.deadline = (int64_t)(high >> 1),
                            .base = high & 1 ? BASE_WALL : BASE_STEADY,
                            .interval = (int64_t)(low >> 1),
                            .is_owed = low & 1};
}

/* Compares and swaps. Success is a full barrier. Failure stores a guess for the next try in
 * *expected, which on some Arm processors may be torn. C11's form would call libatomic, which may
 * take a lock for a word of this size. */
WIDE_ATOMICS static bool cell_swap(struct setting_cell *cell, struct setting *expected,
                                   struct setting desired) {
    const unsigned __int128 word = word_pack(*expected);
    const unsigned __int128 found =
        __sync_val_compare_and_swap(&cell->word, word, word_pack(desired));
    *expected = word_unpack(found);
    return found == word;
}

static int64_t time_add(int64_t time, int64_t duration) {
    return duration > INT64_MAX - time ? INT64_MAX : time + duration;
}

static int64_t time_of(struct timespec time) {
    return time.tv_sec > INT64_MAX / TICK_S(1) ? INT64_MAX
                                               : time_add(TICK_S(time.tv_sec), time.tv_nsec);
}

static struct timespec timespec_of(int64_t time) {
    return (struct timespec){.tv_sec = time / TICK_S(1), .tv_nsec = time % TICK_S(1)};
}

static bool timespec_is_valid(struct timespec time) {
    return time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < TICK_S(1);
}

static int64_t base_now(enum base base, clockid_t clock) {
    struct timespec now;
    clock_gettime(base == BASE_WALL ? CLOCK_REALTIME : clock, &now);
    return time_of(now);
}

/* Moves the deadline past `now`, and returns how many expiries that passes. */
static uint64_t setting_advance(struct setting *setting, int64_t now) {
    if (setting->deadline == 0 || setting->deadline > now) {
        return 0;
    }
    if (setting->interval == 0) {
        setting->deadline = 0;
        return 1;
    }
    const int64_t late = now - setting->deadline;
    setting->deadline = time_add(now - late % setting->interval, setting->interval);
    return 1 + (uint64_t)(late / setting->interval);
}

bool setting_is_valid(const struct itimerspec *value) {
    return value != NULL && timespec_is_valid(value->it_value) &&
           timespec_is_valid(value->it_interval);
}

struct setting setting_of(const struct itimerspec *value, bool is_absolute, enum base base,
                          clockid_t clock) {
    const int64_t when = time_of(value->it_value);
    if (when == 0) {
        return (struct setting){0};
    }
    return (struct setting){.deadline = is_absolute ? when : time_add(base_now(base, clock), when),
                            .interval = time_of(value->it_interval),
                            .base = base};
}

struct itimerspec setting_remaining(struct setting setting, clockid_t clock) {
    const int64_t now = base_now(setting.base, clock);
    setting_advance(&setting, now);
    return (struct itimerspec){.it_value =
                                   timespec_of(setting.deadline ? setting.deadline - now : 0),
                               .it_interval = timespec_of(setting.interval)};
}

int64_t setting_due(struct setting setting, enum base base) {
    if (setting.is_owed && base == BASE_STEADY) {
        return 0;
    }
    return setting.deadline != 0 && setting.base == base ? setting.deadline : INT64_MAX;
}

struct setting setting_load(struct setting_cell *cell) {
    struct setting found = {0};
    while (!cell_swap(cell, &found, found)) {
    }
    return found;
}

/* An expiry survives a new arming, since glibc would have started its thread by then. It does not
 * survive a disarming, after which programs expect no more notifications. */
struct setting setting_replace(struct setting_cell *cell, struct setting *setting,
                               clockid_t clock) {
    struct setting old = {0};
    do {
        setting->is_owed =
            setting->deadline != 0 &&
            (old.is_owed || (old.deadline != 0 && old.deadline <= base_now(old.base, clock)));
    } while (!cell_swap(cell, &old, *setting));
    return old;
}

uint64_t setting_take_expiries(struct setting_cell *cell, clockid_t clock) {
    struct setting old = {0};
    for (;;) {
        struct setting next = old;
        const uint64_t count = old.is_owed + setting_advance(&next, base_now(old.base, clock));
        next.is_owed = false;
        if (cell_swap(cell, &old, next)) {
            return count;
        }
    }
}
