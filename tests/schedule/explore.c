/* Plays one scenario under many seeds and counts the interleavings, or traces one seed.
 *
 *   explore                        lists the scenarios
 *   explore SCENARIO FIRST COUNT   plays COUNT seeds from FIRST on; traces if COUNT is 1 */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/schedule/machine/scheduler.h"
#include "tests/schedule/play.h"

enum { SEEDS_PER_SCRIPT = 8 };

static const struct scenario *scenario;
static uint64_t seed;

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): after a crash there is nothing to lose. */
_Noreturn void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("FAILED on thread %d: ", this_thread);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\nReplay: ./dev test schedule %s %" PRIu64 "\n", scenario->name, seed);
    exit(EXIT_FAILURE);
}

static void on_crash(int number) {
    fail("crash with signal %d", number);
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */

static int compare_hashes(const void *a, const void *b) {
    const uint64_t first = *(const uint64_t *)a;
    const uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static size_t count_distinct(uint64_t *hashes, size_t count) {
    qsort(hashes, count, sizeof *hashes, compare_hashes);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        distinct += i == 0 || hashes[i] != hashes[i - 1];
    }
    return distinct;
}

static void explore(uint64_t first, size_t count) {
    uint64_t *hashes = calloc(count, sizeof *hashes);
    REQUIRE(hashes != NULL, "no memory for so many seeds");
    tracing = count == 1;
    for (size_t i = 0; i < count; i++) {
        static struct script script;
        seed = first + i;
        script_draw(&script, scenario, seed / SEEDS_PER_SCRIPT);
        if (tracing) {
            printf("driver %#x, pool %#x, queue %d\n", script.driver, script.pool, script.queue);
        }
        hashes[i] = play(&script, seed);
    }
    printf("%-20s %zu runs, %zu distinct\n", scenario->name, count, count_distinct(hashes, count));
    free(hashes);
}

int main(int argc, char **argv) {
    for (scenario = scenarios; scenario->name != NULL; scenario++) {
        if (argc == 1 && scenario->mistake == NO_MISTAKE) {
            puts(scenario->name);
        } else if (argc == 4 && strcmp(argv[1], scenario->name) == 0) {
            signal(SIGSEGV, on_crash);
            signal(SIGFPE, on_crash);
            explore(strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10));
            return EXIT_SUCCESS;
        }
    }
    if (argc != 1) {
        fputs("explore: give a scenario's name, a first seed and a count\n", stderr);
    }
    return argc == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
