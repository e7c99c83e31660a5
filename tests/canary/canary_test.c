/* Planted bugs. Each test passes in a plain build, and its sanitizer must make it fail. */
#include <criterion/criterion.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

/* Volatile, so that the compiler neither sees the bugs nor removes them. */
static char *volatile block;
static volatile int number;

Test(canary, use_after_free) {
    block = calloc(1, 1);
    cr_assert_not_null(block);
    free(block);
    number = block[0]; /* NOLINT: the planted bug. */
}

Test(canary, leak) {
    /* Several blocks, because a stale copy of the last pointer may stay on the stack. */
    for (int i = 0; i < 3; i++) {
        block = malloc(1);
        cr_assert_not_null(block);
    }
    block = NULL;
}

Test(canary, overflow) {
    number = INT_MAX;
    number = number + 1;
    cr_assert_neq(number, 0);
}

static void *write_number(void *unused) {
    number = 1;
    return unused;
}

Test(canary, race) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, write_number, NULL), 0);
    write_number(NULL);
    cr_assert_eq(pthread_join(thread, NULL), 0);
}
