/* What timer_settime has asked of a timer. The whole setting is one atomic word, so that every
 * function here is lock-free and async-signal-safe. `clock` is the timer's steady clock. */
#ifndef POSIX_SETTING_H
#define POSIX_SETTING_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* What a deadline is measured on. The steady clock is CLOCK_BOOTTIME for a boot-time timer, and
 * CLOCK_MONOTONIC for the others. The wall clock is for absolute real-time deadlines. */
enum base { BASE_STEADY, BASE_WALL, BASE_COUNT };

struct setting {
    int64_t deadline; /* The first expiry that has not been notified, or 0 if there is none. */
    int64_t interval;
    enum base base;
    bool is_owed; /* The setting that this one replaced had expired, and was not notified. */
};

/* Zeroed, it is disarmed. */
struct setting_cell {
    unsigned __int128 word;
};

bool setting_is_valid(const struct itimerspec *value);

/* Converts a valid `value`. Times beyond the year 2262 saturate, as in the kernel. */
struct setting setting_of(const struct itimerspec *value, bool is_absolute, enum base base,
                          clockid_t clock);

/* Returns what timer_gettime reports. */
struct itimerspec setting_remaining(struct setting setting, clockid_t clock);

/* Returns when a notification is next due on that base, or INT64_MAX. */
int64_t setting_due(struct setting setting, enum base base);

struct setting setting_load(struct setting_cell *cell);

/* Stores *setting, after filling in its `is_owed`, and returns the previous one. */
struct setting setting_replace(struct setting_cell *cell, struct setting *setting, clockid_t clock);

/* Moves the setting past the expiries that have come, and returns how many those are. */
uint64_t setting_take_expiries(struct setting_cell *cell, clockid_t clock);

#endif
