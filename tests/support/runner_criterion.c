/* Reports a failed check through Criterion. */
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The only process that can reach Criterion: a test's forked child cannot. */
static pid_t test_process;

__attribute__((constructor)) static void note_test_process(void) {
    test_process = getpid();
}

/* cr_assert leaves by longjmp, which only the test's own thread may do, and which would free a
 * stack that the service's threads still use. Each test has a process to itself, so end that. */
void runner_fail(const char *message) {
    if (getpid() == test_process) {
        cr_expect_fail("%s", message);
    } else {
        (void)fprintf(stderr, "in a child: %s\n", message);
    }
    abort();
}
