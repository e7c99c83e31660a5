/* Plays one scenario under many seeds and counts the interleavings, or traces one seed.
 *
 *   explore scenarios                    lists the scenarios
 *   explore sites                        lists the orderings that can be weakened
 *   explore SCENARIO FIRST COUNT [SITE]  plays COUNT seeds from FIRST on; traces if COUNT is 1
 *   explore all FIRST COUNT [SITE]       plays those of each scenario that reaches the site
 *
 * A site that is named is weakened to relaxed. */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/schedule/machine/scheduler.h"
#include "tests/schedule/machine/sites.h"
#include "tests/schedule/play.h"

enum {
    SEEDS_PER_SCRIPT = 8,
    SCENARIOS_MOST = 128,
    ROUNDS_TO_REACH = 128, /* A scenario that runs the site less often than this is given up. */
};

static const struct scenario *scenario;
static uint64_t seed;
static const char *weakened = "";

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): after a crash there is nothing to lose. */
_Noreturn void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("FAILED on thread %d: ", this_thread);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\nReplay: ./dev test schedule %s %" PRIu64 " %s\n", scenario->name, seed, weakened);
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

static uint64_t play_seed(void) {
    static struct script script;
    script_draw(&script, scenario, seed / SEEDS_PER_SCRIPT);
    if (tracing) {
        printf("driver %#x, pool %#x, queue %d\n", script.driver, script.pool, script.queue);
    }
    return play(&script, seed);
}

static void explore(uint64_t first, size_t count) {
    tracing = count == 1;
    count <<= tracing ? 0 : scenario->rarity;
    uint64_t *hashes = calloc(count, sizeof *hashes);
    REQUIRE(hashes != NULL, "no memory for so many seeds");
    for (size_t i = 0; i < count; i++) {
        seed = first + i;
        hashes[i] = play_seed();
    }
    printf("%-20s %zu runs, %zu distinct\n", scenario->name, count, count_distinct(hashes, count));
    free(hashes);
}

/* Returns how many of this round's seeds have run the weakened site, if there is one. */
static size_t play_round(uint64_t round) {
    size_t reached = 0;
    for (seed = round << scenario->rarity; seed < (round + 1) << scenario->rarity; seed++) {
        play_seed();
        reached += sites_take_reached() || *weakened == '\0';
    }
    return reached;
}

/* The scenarios take turns, since one failure is enough. */
static void explore_all(uint64_t first, size_t count) {
    size_t reached[SCENARIOS_MOST] = {0};
    size_t total = 0;
    for (uint64_t round = first; round < first + count; round++) {
        for (scenario = scenarios; scenario->name != NULL; scenario++) {
            const ptrdiff_t number = scenario - scenarios;
            REQUIRE(number < SCENARIOS_MOST, "too many scenarios");
            if (scenario->mistake == NO_MISTAKE &&
                reached[number] >= (round - first) / ROUNDS_TO_REACH) {
                const size_t runs = play_round(round);
                reached[number] += runs;
                total += runs;
            }
        }
    }
    printf("%zu runs reached it\n", total);
}

static int refuse(const char *complaint) {
    fprintf(stderr, "explore: %s\n", complaint);
    return 2;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "sites") == 0) {
        sites_list();
        return EXIT_SUCCESS;
    }
    if (argc == 2 && strcmp(argv[1], "scenarios") == 0) {
        for (scenario = scenarios; scenario->name != NULL; scenario++) {
            if (scenario->mistake == NO_MISTAKE) {
                puts(scenario->name);
            }
        }
        return EXIT_SUCCESS;
    }
    if (argc != 4 && argc != 5) {
        return refuse("give a scenario, a first seed, a count and perhaps a site");
    }
    if (argc == 5 && !sites_weaken(weakened = argv[4])) {
        return refuse("there is no such site");
    }
    signal(SIGSEGV, on_crash);
    signal(SIGFPE, on_crash);
    const uint64_t first = strtoull(argv[2], NULL, 10);
    const size_t count = strtoull(argv[3], NULL, 10);
    if (strcmp(argv[1], "all") == 0) {
        explore_all(first, count);
        return EXIT_SUCCESS;
    }
    for (scenario = scenarios; scenario->name != NULL; scenario++) {
        if (strcmp(argv[1], scenario->name) == 0) {
            explore(first, count);
            return EXIT_SUCCESS;
        }
    }
    return refuse("there is no such scenario");
}
