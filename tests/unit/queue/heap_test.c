/* The 4-ary heap. */
#include "timer/queue/heap.h"

#include "tests/unit/parts.h"

static void check_heap(const struct heap *heap) {
    for (size_t i = 1; i < heap->count; i++) {
        CHECK(entry_compare(heap_at(heap, (i - 1) / HEAP_ARITY), heap_at(heap, i)) < 0);
    }
}

static struct entry *fill(struct heap *heap, struct pages *pages, size_t count, uint64_t *seed) {
    struct entry *sorted = NEW(struct entry, count);
    CHECK(heap_init(heap, pages));
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (struct entry){random_below(seed, 200) - 100, random_next(seed), 0};
        CHECK(heap_push(heap, pages, &sorted[i]));
    }
    qsort(sorted, count, sizeof *sorted, entry_compare);
    return sorted;
}

static void check_pops(struct heap *heap, struct pages *pages, const struct entry *sorted,
                       size_t count) {
    CHECK_EQ(heap->count, count);
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(entry_compare(heap_at(heap, 0), &sorted[i]), 0);
        heap_remove(heap, pages, 0);
    }
}

TEST(heap, pops_by_deadline_then_sequence) {
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct pages *pages = pages_on(&ledger);
    struct heap heap = {0};
    check_pops(&heap, pages, fill(&heap, pages, 5000, &seed), 5000);
    heap_destroy(&heap, pages);
    pages_destroy(pages);
    CHECK_EQ(ledger.bytes, 0);
}

TEST(heap, stays_a_heap_when_any_position_is_replaced_or_removed) {
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct pages *pages = pages_on(&ledger);
    struct heap heap = {0};
    fill(&heap, pages, 600, &seed);
    while (heap.count > 0) {
        const struct entry entry = {random_below(&seed, 400) - 200, random_next(&seed), 0};
        heap_replace(&heap, random_below(&seed, (int64_t)heap.count), entry);
        check_heap(&heap);
        heap_remove(&heap, pages, random_below(&seed, (int64_t)heap.count));
        check_heap(&heap);
    }
    heap_destroy(&heap, pages);
    pages_destroy(pages);
}

TEST(heap, without_memory_refuses_a_push_and_can_shed_its_last_entries) {
    enum { FULL = 5 * SEGMENT_ENTRIES - (HEAP_ARITY - 1), SHED = 100 };
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct pages *pages = pages_on(&ledger);
    struct heap heap = {0};
    const struct entry *sorted = fill(&heap, pages, FULL, &seed);
    pages_exhaust(pages, &ledger);
    CHECK(!heap_push(&heap, pages, &(struct entry){-1000, 1, 0}));
    const struct entry first_shed = heap_shed(&heap, pages, SHED);
    CHECK_EQ(heap.count, FULL - SHED);
    for (; entry_compare(sorted, &first_shed) != 0; sorted++) {
        CHECK_EQ(entry_compare(heap_at(&heap, 0), sorted), 0);
        heap_remove(&heap, pages, 0);
    }
    CHECK(entry_compare(heap_at(&heap, 0), &first_shed) > 0);
    heap_destroy(&heap, pages);
    pages_destroy(pages);
}

TEST(heap, gives_its_pages_back_as_it_empties_and_keeps_the_entries) {
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct pages *pages = pages_on(&ledger);
    struct heap heap = {0};
    const struct entry *sorted = fill(&heap, pages, 20000, &seed);
    while (heap.count > 100) {
        heap_remove(&heap, pages, 0);
    }
    CHECK_EQ(pages->total - pages->free, 2);
    check_pops(&heap, pages, sorted + 19900, 100);
    heap_destroy(&heap, pages);
    pages_destroy(pages);
}
