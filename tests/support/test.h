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

/* A file that defines EVERY_KIND first has its tests run with each kind of probe: see probe.h. */
#ifdef EVERY_KIND
#define TEST_CALL(body) probes_of_every_kind(body)
#else
#define TEST_CALL(body) body()
#endif

#define TEST(suite, name)                                                                          \
    static void suite##_##name(void);                                                              \
    static void suite##_##name##_call(void) {                                                      \
        TEST_CALL(suite##_##name);                                                                 \
    }                                                                                              \
    TEST_ENTRY(suite, name, suite##_##name##_call)                                                 \
    static void suite##_##name(void)

#endif
