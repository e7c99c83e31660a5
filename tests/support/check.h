/* Checks, and the other things that a running test has: its case, its log and its memory. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Any thread may check. A failure ends the test. */
#define CHECK(condition) test_check((condition) != 0, #condition, __FILE__, __LINE__)
#define CHECK_EQ(actual, expected)                                                                 \
    test_check_range((int64_t)(actual), (int64_t)(expected), NULL, #actual, __FILE__, __LINE__)
#define CHECK_BETWEEN(actual, low, high)                                                           \
    test_check_range((int64_t)(actual), (int64_t)(low), &(const int64_t){(int64_t)(high)},         \
                     #actual, __FILE__, __LINE__)
#define CHECK_OK(call) CHECK_EQ(call, 0)

_Noreturn void test_fail(const char *what, const char *file, int line);
void test_check_range(int64_t actual, int64_t low, const int64_t *high, const char *text,
                      const char *file, int line);

static inline void test_check(int holds, const char *text, const char *file, int line) {
    if (!holds) {
        test_fail(text, file, line);
    }
}

/* Names the case that a looping test has reached, for the message of a failure. */
__attribute__((format(printf, 1, 2))) void test_case(const char *format, ...);

/* The same for a test that is run several times over, before each run. `name` must last. */
void test_variant(const char *name);

/* Prints a line of the test's log. */
__attribute__((format(printf, 1, 2))) void test_log(const char *format, ...);

/* Zeroed memory that lasts until the test ends. For the test's own thread. */
void *test_alloc(size_t count, size_t size);
#define NEW(type, count) ((type *)test_alloc(count, sizeof(type)))

/* Runs a test's body and frees its memory. */
void test_run(void (*body)(void));

/* Each runner has its own: reports the failure and ends the test. */
_Noreturn void runner_fail(const char *message);

#endif
