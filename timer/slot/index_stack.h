/* A stack of slots' indices. The newest are in an array, and each time that fills up it is copied
 * to a page. The stack's owner serialises calls. */
#ifndef TIMER_SLOT_INDEX_STACK_H
#define TIMER_SLOT_INDEX_STACK_H

#include "timer/slot/pages.h"

/* A zeroed stack is empty. The array is empty only if there is no page. */
struct index_stack {
    uint32_t count; /* The number of indices in the array. */
    struct index_page *pages;
    uint32_t newest[STACKED_INDICES];
};

/* Adds up to STACKED_INDICES indices. Returns false, and adds none, if that needs a page and there
 * is no memory. */
bool index_stack_push(struct index_stack *stack, struct pages *pages, const uint32_t *indices,
                      uint32_t count);

/* Drops the indices in the array, and fills it again from the newest page, if there is one. */
void index_stack_pop(struct index_stack *stack, struct pages *pages);

#endif
