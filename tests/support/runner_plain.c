/* Runs the tests one after another in this process, and ends at the first failure. An argument
 * picks the tests whose "suite/name" contains it. */
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TESTS = 1024 };

static struct {
    const char *name;
    void (*body)(void);
} tests[MAX_TESTS];
static size_t test_count;

void test_register(const char *name, void (*body)(void)) {
    CHECK(test_count < MAX_TESTS);
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

void runner_fail(const char *message) {
    (void)fprintf(stderr, "[FAIL] %s\n", message);
    (void)fflush(stderr);
    _Exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    int passed = 0;
    for (size_t i = 0; i < test_count; i++) {
        if (argc < 2 || strstr(tests[i].name, argv[1])) {
            (void)fprintf(stderr, "[RUN ] %s\n", tests[i].name);
            test_run(tests[i].body);
            passed++;
        }
    }
    (void)fprintf(stderr, "[====] Passing: %d\n", passed);
    return passed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
