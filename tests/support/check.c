/* The part of running a test that both runners share. */
#include "tests/support/check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { TEXT_SIZE = 256 };

struct block {
    struct block *next;
    max_align_t memory[];
};

static struct block *blocks;
static char current_case[TEXT_SIZE];
static const char *current_variant;

void test_fail(const char *what, const char *file, int line) {
    char message[4 * TEXT_SIZE];
    (void)snprintf(message, sizeof message, "%s:%d: %s%s%s%s%s", file, line, what,
                   current_case[0] ? "; case: " : "", current_case, current_variant ? "; " : "",
                   current_variant ? current_variant : "");
    runner_fail(message);
}

void test_check_range(int64_t actual, int64_t low, const int64_t *high, const char *text,
                      const char *file, int line) {
    if (actual >= low && actual <= (high ? *high : low)) {
        return;
    }
    char upper[TEXT_SIZE / 4] = "";
    if (high) {
        (void)snprintf(upper, sizeof upper, " to %" PRId64, *high);
    }
    char what[2 * TEXT_SIZE];
    (void)snprintf(what, sizeof what, "%s is %" PRId64 ", not %" PRId64 "%s", text, actual, low,
                   upper);
    test_fail(what, file, line);
}

void test_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void test_variant(const char *name) {
    current_variant = name;
    current_case[0] = '\0';
}

void test_log(const char *format, ...) {
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "    %s\n", text);
}

void *test_alloc(size_t count, size_t size) {
    struct block *block = calloc(1, sizeof *block + count * size);
    CHECK(block);
    block->next = blocks;
    blocks = block;
    return block->memory;
}

void test_run(void (*body)(void)) {
    test_variant(NULL);
    body();
    while (blocks) {
        struct block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}
