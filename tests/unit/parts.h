/* What the tests of the library's parts share. */
#ifndef TESTS_UNIT_PARTS_H
#define TESTS_UNIT_PARTS_H

#include <stdlib.h>

#include "tests/support/support.h"
#include "timer/hint.h"

static inline struct memory *memory_on(struct ledger *ledger) {
    const tick_allocator hooks = ledger_hooks(ledger);
    struct memory *memory = NEW(struct memory, 1);
    memory->allocator = (struct allocator){hooks.allocate, hooks.deallocate, NULL, hooks.context};
    memory->is_hosts = true;
    return memory;
}

/* The firing order, for qsort, written apart from hint_before. */
static inline int hint_compare(const void *left, const void *right) {
    const struct hint *a = left;
    const struct hint *b = right;
    if (a->deadline != b->deadline) {
        return a->deadline < b->deadline ? -1 : 1;
    }
    return (a->tie > b->tie) - (a->tie < b->tie);
}

#endif
