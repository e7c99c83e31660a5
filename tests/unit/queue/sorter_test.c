/* The sorter, and the presort ahead of it. */
#include "timer/queue/sorter.h"

#include "tests/unit/parts.h"
#include "timer/queue/presort.h"

static struct entry *fill(struct list *list, struct pages *pages, size_t count, int64_t span,
                          uint64_t *seed) {
    struct entry *sorted = NEW(struct entry, count);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (struct entry){random_below(seed, span) - span / 2, random_next(seed), 0};
        CHECK(list_push(list, pages, &sorted[i]));
    }
    qsort(sorted, count, sizeof *sorted, entry_compare);
    return sorted;
}

static struct entry *pour_out(struct list *list, struct pages *pages, size_t count) {
    struct entry *entries = NEW(struct entry, count);
    CHECK_EQ(list->count, count);
    for (size_t i = 0; i < count; i++) {
        entries[i] = *segment_front(list->first);
        list_drop(list, pages, 1);
    }
    CHECK(list->first == NULL);
    return entries;
}

static void check_same(const struct entry *actual, const struct entry *expected, size_t count) {
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(entry_compare(&actual[i], &expected[i]), 0);
    }
}

TEST(sorter, sorts_any_number_of_entries_however_they_are_spread) {
    static const size_t counts[] = {1, 2, SEGMENT_ENTRIES, SEGMENT_ENTRIES + 1, 3000, 30000};
    static const int64_t spans[] = {1, 7, 1 << 20, INT64_MAX};
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct pages *pages = pages_on(&ledger);
    for (size_t i = 0; i < COUNT(counts) * COUNT(spans); i++) {
        const size_t count = counts[i / COUNT(spans)];
        test_case("case %zu", i);
        struct sorter sorter = {0};
        const struct entry *sorted =
            fill(&sorter.input, pages, count, spans[i % COUNT(spans)], &seed);
        for (uint64_t work = 0; sorter_step(&sorter, pages, &work) != SORT_FINISHED; work = 0) {
            CHECK_BETWEEN(work, 0, PASS_BUDGET / 2);
        }
        struct list out = {0};
        sorter_empty(&sorter, &out);
        check_same(pour_out(&out, pages, count), sorted, count);
    }
    pages_close(pages);
    CHECK_EQ(ledger.bytes, 0);
}

TEST(sorter, loses_no_entry_when_memory_runs_out_at_any_step) {
    uint64_t seed = SEED();
    for (int steps = 0; steps < 60; steps++) {
        struct ledger ledger = {0};
        struct pages *pages = pages_on(&ledger);
        struct sorter sorter = {0};
        const struct entry *sorted = fill(&sorter.input, pages, 2000, 3, &seed);
        for (int step = 0; sorter_step(&sorter, pages, &(uint64_t){0}) == SORT_UNFINISHED; step++) {
            if (step >= steps) {
                pages_exhaust(pages, &ledger);
            }
        }
        struct list out = {0};
        sorter_empty(&sorter, &out);
        struct entry *entries = pour_out(&out, pages, 2000);
        qsort(entries, 2000, sizeof *entries, entry_compare);
        check_same(entries, sorted, 2000);
        pages_destroy(pages);
    }
}

TEST(presort, orders_deadlines_to_16_bits) {
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct pages *pages = pages_on(&ledger);
    struct list list = {0};
    const size_t count = 5 * SEGMENT_ENTRIES - 5;
    const struct entry *sorted = fill(&list, pages, count, 1 << 16, &seed);
    CHECK_EQ(presort(list.first, pages->memory, &(uint64_t){0}), 5);
    const struct entry *entries = pour_out(&list, pages, count);
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(entries[i].deadline, sorted[i].deadline);
    }
    pages_close(pages);
}
