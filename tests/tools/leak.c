/* Exits with timers pending, whose arguments LeakSanitizer must not report. Given an argument, it
 * also leaks EACH blocks of LEAKED_SIZE bytes in each of four ways. */
#include <pthread.h>

#include "tests/tools/support.h"

enum { PENDING = 100000, KEPT_SIZE = 8, EACH = 10, LEAKED_SIZE = 1000 };

static tick_service *service;

static void forget(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
}

static void forget_in_release(void *arg, tick_end why) {
    (void)arg;
    (void)why;
}

static tick_timer start(size_t size, tick_spec spec) {
    spec.callback = forget;
    spec.arg = malloc(size);
    return schedule(service, spec); // NOLINT(clang-analyzer-unix.Malloc)
}

/* No slot is used twice, so each is left with the last `arg` that it had. */
static void leak(void) {
    tick_timer cancelled[2 * EACH];
    for (int i = 0; i < EACH; i++) {
        cancelled[i] = start(LEAKED_SIZE, (tick_spec){.when = HOUR});
        cancelled[EACH + i] =
            start(LEAKED_SIZE, (tick_spec){.release = forget_in_release, .when = HOUR});
        start(LEAKED_SIZE, (tick_spec){.when = 1});
        start(LEAKED_SIZE, (tick_spec){.release = forget_in_release, .when = 1});
    }
    for (int i = 0; i < 2 * EACH; i++) {
        REQUIRE(tick_cancel(service, cancelled[i]));
    }
    REQUIRE(tick_advance(service, 1) == 2 * EACH);
}

/* On a thread that ends, so that no stack is left with a pointer. */
static void *run(void *leaks) {
    service = create((tick_config){.driver = TICK_DRIVER_MANUAL});
    for (int i = 0; i < PENDING; i++) {
        start(KEPT_SIZE, (tick_spec){.when = HOUR, .period = i % 2 ? HOUR : 0});
    }
    if (leaks != NULL) {
        leak();
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread = 0;
    REQUIRE(pthread_create(&thread, NULL, run, argc > 1 ? argv[1] : NULL) == 0);
    return pthread_join(thread, NULL);
}
