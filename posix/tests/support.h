/* Checks, time, and a timer that records its notifications. Each test has a process to itself. */
#ifndef POSIX_TESTS_SUPPORT_H
#define POSIX_TESTS_SUPPORT_H

#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

#define MS INT64_C(1000000)
#define SECOND (1000 * MS)
#define HOUR (3600 * SECOND)

/* Far longer than anything takes on a loaded machine. */
#define PATIENCE (60 * SECOND)

/* How long a test watches for something that must not happen. */
#define A_WHILE (20 * MS)

/* Whether this program is meant to run on libtickpool-posix.so. */
extern const bool ON_TICKPOOL;

/* Skips a test in which glibc would start threads that a sanitizer does not know. */
void skip_glibc_if_sanitized(bool is_on_glibc);

/* Skips a test in which the child of a threaded process needs locks that a sanitizer may hold. */
void skip_fork_if_sanitized(void);

#define TEST(suite, name)                                                                          \
    static void suite##_##name(void);                                                              \
    Test(suite, name, .timeout = 180) {                                                            \
        skip_glibc_if_sanitized(!ON_TICKPOOL);                                                     \
        suite##_##name();                                                                          \
    }                                                                                              \
    static void suite##_##name(void)

/* Any thread, child or signal handler may check. A failure aborts. */
void check_between(int64_t actual, int64_t low, int64_t high, const char *text, const char *file,
                   int line);
#define CHECK_BETWEEN(actual, low, high)                                                           \
    check_between(actual, low, high, #actual, __FILE__, __LINE__)
#define CHECK_EQ(actual, expected) CHECK_BETWEEN(actual, expected, expected)
#define CHECK(condition) CHECK_EQ((bool)(condition), true)
#define CHECK_OK(call) CHECK_EQ(call, 0)
#define CHECK_FAILS(call, error) CHECK_EQ((call) == -1 ? errno : 0, error)

/* Evaluates `condition` until it holds. */
#define AWAIT(condition)                                                                           \
    for (const int64_t await_end = now(CLOCK_MONOTONIC) + PATIENCE; !(condition); pause_for(MS)) { \
        check_between(now(CLOCK_MONOTONIC), 0, await_end, "the wait for " #condition, __FILE__,    \
                      __LINE__);                                                                   \
    }

/* Runs a statement with each of the clocks that the library serves. */
extern const clockid_t CLOCKS[3];
#define FOR_EACH_CLOCK(clock)                                                                      \
    for (clockid_t nth = 0, clock; nth < 3 && ((clock) = CLOCKS[nth], true); nth++)

int64_t now(clockid_t clock);
void pause_for(int64_t duration);
int64_t time_of(struct timespec time);
struct itimerspec value_of(int64_t when, int64_t interval);

/* Counts this process's threads whose names start with `prefix`. */
int threads_named(const char *prefix);

/* Fails the test unless the child exits with 0. */
void child_join(pid_t child);

timer_t create(clockid_t clock, void (*function)(union sigval value), void *arg);
void arm(timer_t timer, int flags, int64_t when, int64_t interval);
int64_t remaining(timer_t timer);

struct probe {
    timer_t timer;
    clockid_t clock;
    void (*action)(struct probe *probe); /* Unless null, each notification ends with this. */
    atomic_bool is_held;                 /* A notification blocks while this is set. */
    atomic_int started, finished;
    _Atomic int64_t first_at; /* When the first notification started. */
    _Atomic int64_t expiries; /* The notifications and their overruns. */
};

/* The probe lasts as long as the process. `action` may be null. */
struct probe *probe_new(clockid_t clock, void (*action)(struct probe *probe));

/* Returns a probe whose first notification has started, and is blocked. */
struct probe *probe_held(clockid_t clock, int64_t interval);

/* Creates a timer, waits for its notification, and deletes it. */
void fire_one(clockid_t clock);

/* Does that on each clock. */
void fire_each(void);

#endif
