/* What the tests of the library's parts share. */
#ifndef TESTS_UNIT_PARTS_H
#define TESTS_UNIT_PARTS_H

#include <stdlib.h>

#include "tests/support/support.h"
#include "timer/api/service.h"

static inline struct memory *memory_on(struct ledger *ledger) {
    const tick_allocator hooks = ledger_hooks(ledger);
    struct memory *memory = NEW(struct memory, 1);
    memory->allocator = (struct allocator){hooks.allocate, hooks.deallocate, hooks.context};
    memory->is_hosts = true;
    return memory;
}

static inline struct pages *pages_on(struct ledger *ledger) {
    struct pages *pages = NEW(struct pages, 1);
    pages_init(pages, memory_on(ledger));
    return pages;
}

/* Refuses all memory from now on, the pool's spare pages included. */
static inline void pages_exhaust(struct pages *pages, struct ledger *ledger) {
    ledger_exhaust(ledger, true);
    while (page_take(pages, NEED_LAST_RESORT) != NULL) {
    }
}

/* Every page must have been given back. */
static inline void pages_close(struct pages *pages) {
    CHECK_EQ(pages->free, pages->total);
    pages_destroy(pages);
}

static inline struct queue *queue_of(tick_service *service) {
    return queues_get(&service->core.queues, QUEUE_ORDINARY);
}

/* Takes in what has been armed, as the start of a pass does. */
static inline void gather(tick_service *service) {
    queues_lock(&service->core.queues, WORK_UNLIMITED);
    CHECK(queues_gather_locked(&service->core.queues, ALL_QUEUES, core_instant(&service->core)));
    queues_unlock(&service->core.queues);
}

static inline struct locked_slot lock_timer(tick_service *service, tick_timer timer,
                                            enum lock_mode mode) {
    struct locked_slot locked;
    CHECK(slot_lock(&locked, table_find(&service->core.table, timer.id), timer.id, mode));
    return locked;
}

/* The firing order, for qsort, written apart from entry_before. */
static inline int entry_compare(const void *left, const void *right) {
    const struct entry *a = left;
    const struct entry *b = right;
    if (a->deadline != b->deadline) {
        return a->deadline < b->deadline ? -1 : 1;
    }
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

#endif
