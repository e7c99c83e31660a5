/* TEST, which maps to Criterion, or with PLAIN_RUNNER defined to a small runner for the targets
 * that Criterion is not packaged for. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include "tests/support/check.h"

/* A test that runs this long has hung. */
#define TEST_LIMIT_SECONDS 180

/* The plain runner's. */
void test_register(const char *name, void (*body)(void));

#ifdef PLAIN_RUNNER
#define TEST_ENTRY(suite, name, body)                                                              \
    __attribute__((constructor)) static void suite##_##name##_register(void) {                     \
        test_register(#suite "/" #name, body);                                                     \
    }
#else
#include <criterion/criterion.h>

#define TEST_ENTRY(suite, name, body)                                                              \
    Test(suite, name, .timeout = TEST_LIMIT_SECONDS) {                                             \
        test_run(body);                                                                            \
    }
#endif

#define TEST(suite, name)                                                                          \
    static void suite##_##name(void);                                                              \
    TEST_ENTRY(suite, name, suite##_##name)                                                        \
    static void suite##_##name(void)

#endif
