/* For the programs that ./dev test tools runs under a sanitizer, a debugger or a tracer. */
#ifndef TESTS_TOOLS_SUPPORT_H
#define TESTS_TOOLS_SUPPORT_H

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <tickpool.h>
#include <unistd.h>

#define HOUR TICK_S(3600)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)

static inline void require(bool holds, const char *condition, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
        _exit(1);
    }
}

/* Relaxed, so that ThreadSanitizer learns no ordering from the test itself. */
static inline void count_up(atomic_int *count) {
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

static inline void await_count(atomic_int *count, int least) {
    while (atomic_load_explicit(count, memory_order_relaxed) < least) {
        usleep(100);
    }
}

static inline tick_service *create(tick_config config) {
    tick_service *service = NULL;
    REQUIRE(tick_service_create(&config, &service) == 0);
    return service;
}

static inline tick_timer schedule(tick_service *service, tick_spec spec) {
    tick_timer timer = {0};
    REQUIRE(tick_schedule(service, &spec, &timer) == 0);
    return timer;
}

#endif
