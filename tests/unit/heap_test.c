/* The 4-ary heap. */
#include "timer/heap.h"

#include "tests/unit/parts.h"

static void check_heap(const struct heap *heap) {
    for (size_t i = 1; i < heap->count; i++) {
        CHECK(hint_compare(&heap->hints[(i - 1) / HEAP_ARITY], &heap->hints[i]) < 0);
    }
}

static struct hint *fill(struct heap *heap, struct memory *memory, size_t count, uint64_t *seed) {
    struct hint *sorted = NEW(struct hint, count);
    CHECK(heap_init(heap, memory));
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (struct hint){random_below(seed, 200) - 100, random_next(seed), 0};
        CHECK(heap_push(heap, memory, &sorted[i]));
    }
    qsort(sorted, count, sizeof *sorted, hint_compare);
    return sorted;
}

static void check_pops(struct heap *heap, const struct hint *sorted, size_t count) {
    CHECK_EQ(heap->count, count);
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(hint_compare(&heap->hints[0], &sorted[i]), 0);
        heap_remove(heap, 0);
    }
}

TEST(heap, pops_by_deadline_then_tie) {
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct memory *memory = memory_on(&ledger);
    struct heap heap = {0};
    check_pops(&heap, fill(&heap, memory, 5000, &seed), 5000);
    heap_destroy(&heap, memory);
    CHECK_EQ(ledger.bytes, 0);
}

TEST(heap, stays_a_heap_when_any_position_is_replaced_or_removed) {
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct memory *memory = memory_on(&ledger);
    struct heap heap = {0};
    fill(&heap, memory, 600, &seed);
    while (heap.count > 0) {
        const struct hint hint = {random_below(&seed, 400) - 200, random_next(&seed), 0};
        heap_replace(&heap, random_below(&seed, (int64_t)heap.count), hint);
        check_heap(&heap);
        heap_remove(&heap, random_below(&seed, (int64_t)heap.count));
        check_heap(&heap);
    }
    heap_destroy(&heap, memory);
}

TEST(heap, without_memory_refuses_a_push_and_can_shed_its_later_half) {
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct memory *memory = memory_on(&ledger);
    struct heap heap = {0};
    const struct hint *sorted = fill(&heap, memory, HEAP_LEAST_CAPACITY, &seed);
    ledger_exhaust(&ledger, true);
    CHECK(!heap_push(&heap, memory, &(struct hint){-1000, 1, 0}));
    const struct hint first_shed = heap_shed(&heap);
    CHECK_EQ(hint_compare(&first_shed, &sorted[HEAP_LEAST_CAPACITY / 2]), 0);
    check_pops(&heap, sorted, HEAP_LEAST_CAPACITY / 2);
    heap_destroy(&heap, memory);
}

TEST(heap, trimming_frees_capacity_and_keeps_the_hints) {
    uint64_t seed = SEED();
    struct ledger ledger = {0};
    struct memory *memory = memory_on(&ledger);
    struct heap heap = {0};
    const struct hint *sorted = fill(&heap, memory, 20000, &seed);
    while (heap.count > 100) {
        heap_remove(&heap, 0);
    }
    heap_trim(&heap, memory);
    CHECK_EQ(heap.capacity, HEAP_LEAST_CAPACITY);
    check_pops(&heap, sorted + 19900, 100);
    heap_destroy(&heap, memory);
}
