/* The sorter, and the presort ahead of it. */
#include "timer/sorter.h"

#include "tests/unit/parts.h"
#include "timer/presort.h"

static struct hint *fill(struct hint_list *list, struct memory *memory, size_t count, int64_t span,
                         uint64_t *seed) {
    struct hint *sorted = NEW(struct hint, count);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (struct hint){random_below(seed, span) - span / 2, random_next(seed), 0};
        CHECK(list_push(list, memory, &sorted[i]));
    }
    qsort(sorted, count, sizeof *sorted, hint_compare);
    return sorted;
}

static struct hint *pour_out(struct hint_list *list, struct memory *memory, size_t count) {
    struct hint *hints = NEW(struct hint, count);
    CHECK_EQ(list->count, count);
    for (size_t i = 0; i < count; i++) {
        hints[i] = *segment_front(list->first);
        list_drop(list, memory, 1);
    }
    CHECK(list->first == NULL);
    return hints;
}

static void check_same(const struct hint *actual, const struct hint *expected, size_t count) {
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(hint_compare(&actual[i], &expected[i]), 0);
    }
}

TEST(sorter, sorts_any_number_of_hints_however_they_are_spread) {
    static const size_t counts[] = {1, 2, SEGMENT_HINTS, SEGMENT_HINTS + 1, 3000, 30000};
    static const int64_t spans[] = {1, 7, 1 << 20, INT64_MAX};
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct memory *memory = memory_on(&ledger);
    for (size_t i = 0; i < COUNT(counts) * COUNT(spans); i++) {
        const size_t count = counts[i / COUNT(spans)];
        test_case("case %zu", i);
        struct sorter sorter = {0};
        const struct hint *sorted =
            fill(&sorter.input, memory, count, spans[i % COUNT(spans)], &seed);
        while (sorter_step(&sorter, memory) != SORT_FINISHED) {
        }
        struct hint_list out = {0};
        sorter_empty(&sorter, &out);
        check_same(pour_out(&out, memory, count), sorted, count);
    }
    CHECK_EQ(ledger.bytes, 0);
}

TEST(sorter, loses_no_hint_when_memory_runs_out_at_any_step) {
    uint64_t seed = SEED();
    for (int steps = 0; steps < 60; steps++) {
        struct ledger ledger = {0};
        struct memory *memory = memory_on(&ledger);
        struct sorter sorter = {0};
        const struct hint *sorted = fill(&sorter.input, memory, 2000, 3, &seed);
        for (int step = 0; sorter_step(&sorter, memory) == SORT_UNFINISHED; step++) {
            ledger_exhaust(&ledger, step >= steps);
        }
        struct hint_list out = {0};
        sorter_empty(&sorter, &out);
        struct hint *hints = pour_out(&out, memory, 2000);
        qsort(hints, 2000, sizeof *hints, hint_compare);
        check_same(hints, sorted, 2000);
    }
}

TEST(presort, orders_the_deadlines_of_a_tick) {
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct memory *memory = memory_on(&ledger);
    struct hint_list list = {0};
    const size_t count = 10 * SEGMENT_HINTS - 5;
    const struct hint *sorted = fill(&list, memory, count, 1 << 20, &seed);
    CHECK_EQ(presort(list.first, memory), 10);
    const struct hint *hints = pour_out(&list, memory, count);
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(hints[i].deadline, sorted[i].deadline);
    }
}
