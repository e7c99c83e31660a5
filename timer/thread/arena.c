/* An arena starts with more references to its page than the page can have blocks, and gives up the
 * unused references when it moves to another page. So allocating a block writes nothing shared. */
#include "timer/thread/arena.h"

struct arena_page {
    struct page page;
    _Atomic uint32_t references;
};

enum { ARENA_REFERENCES = PAGE_BYTES };

static void references_drop(struct pages *pages, struct arena_page *page, uint32_t count) {
    if (atomic_fetch_sub(&page->references, count) == count) {
        atomic_fetch_sub_explicit(&pages->left_by_arenas, 1, memory_order_relaxed);
        page_give(pages, &page->page);
    }
}

/* The arena reuses its own page if every block there has been freed. */
bool arena_renew(struct arena *arena, struct pages *pages) {
    struct arena_page *page = arena->page;
    if (page == NULL || atomic_load(&page->references) != ARENA_REFERENCES - arena->blocks) {
        page = arena->is_lasting ? page_take_beside(pages, page != NULL ? &page->page : NULL)
                                 : page_take(pages, NEED_ORDINARY);
        if (page == NULL) {
            return false;
        }
        arena_close(arena, pages);
    }
    atomic_store_explicit(&page->references, ARENA_REFERENCES, memory_order_relaxed);
    *arena = (struct arena){
        .page = page, .used = PAGE_BYTES - ARENA_MOST, .is_lasting = arena->is_lasting};
    return true;
}

void arena_free(struct pages *pages, void *block) {
    references_drop(pages, (void *)((char *)block - (uintptr_t)block % PAGE_BYTES), 1);
}

void arena_close(struct arena *arena, struct pages *pages) {
    if (arena->page != NULL) {
        atomic_fetch_add_explicit(&pages->left_by_arenas, 1, memory_order_relaxed);
        references_drop(pages, arena->page, ARENA_REFERENCES - arena->blocks);
        arena->page = NULL;
        arena->last = NULL;
    }
}
