/* Moves indices between the stack's array and its pages. */
#include "timer/slot/index_stack.h"

#include <string.h>

struct index_page {
    struct page page;
    struct index_page *older;
    uint32_t count;
    uint32_t indices[STACKED_INDICES];
};
_Static_assert(sizeof(struct index_page) <= PAGE_BYTES, "the array fits a page");

bool index_stack_push(struct index_stack *stack, struct pages *pages, const uint32_t *indices,
                      uint32_t count) {
    if (stack->count + count > STACKED_INDICES) {
        struct index_page *page = page_take(pages, NEED_ORDINARY);
        if (page == NULL) {
            return false;
        }
        page->older = stack->pages;
        page->count = stack->count;
        memcpy(page->indices, stack->newest, stack->count * sizeof *indices);
        stack->pages = page;
        stack->count = 0;
    }
    memcpy(&stack->newest[stack->count], indices, count * sizeof *indices);
    stack->count += count;
    return true;
}

void index_stack_pop(struct index_stack *stack, struct pages *pages) {
    struct index_page *page = stack->pages;
    stack->count = 0;
    if (page != NULL) {
        stack->pages = page->older;
        stack->count = page->count;
        memcpy(stack->newest, page->indices, page->count * sizeof *page->indices);
        page_give(pages, &page->page);
    }
}
