/* Pages are allocated in runs called slabs, which are large enough for the system to take back
 * under any allocator. */
#include "timer/slot/pages.h"

struct slab {
    struct ring link;
    char *start;
    uint32_t pages;
    uint32_t free_count;
    uint64_t free; /* A bit for each page that is free. */
};

static size_t pages_needed(size_t timers) {
    return timers / SEGMENT_ENTRIES + SPARE_PAGES;
}

static void slab_destroy(struct pages *pages, struct slab *slab) {
    memory_return(pages->memory, slab->start, (size_t)slab->pages * PAGE_BYTES);
    memory_free(pages->memory, slab, sizeof *slab);
}

/* Records which of the slab's pages are free, and moves the slab to the list for that state. A slab
 * that becomes unused goes to the front of its list, since its pages are the likeliest to be
 * resident. */
static void slab_set_locked(struct pages *pages, struct slab *slab, uint64_t free,
                            uint32_t free_count) {
    const bool was_unused = slab->free_count == slab->pages;
    if (free_count == slab->pages) {
        ring_remove(&slab->link);
        ring_append(pages->unused.next, &slab->link);
        figure_add_locked(&pages->in_unused, slab->pages);
    } else if (free_count == 0) {
        ring_move(&pages->full, &slab->link);
    } else if (slab->free_count == 0 || was_unused) {
        ring_move(&pages->partial, &slab->link);
    }
    if (was_unused) {
        figure_add_locked(&pages->in_unused, -(int64_t)slab->pages);
    }
    figure_add_locked(&pages->free, (int64_t)free_count - slab->free_count);
    slab->free = free;
    slab->free_count = free_count;
}

/* The first slab is small, so that a service with few timers uses little memory. */
static bool slab_add_locked(struct pages *pages) {
    struct slab *slab = memory_allocate(pages->memory, sizeof *slab, alignof(struct slab));
    if (slab == NULL) {
        return false;
    }
    const uint32_t count = figure_of(&pages->total) == 0 ? FIRST_SLAB_PAGES : SLAB_PAGES;
    *slab = (struct slab){.pages = count};
    slab->start = memory_allocate(pages->memory, (size_t)count * PAGE_BYTES, PAGE_BYTES);
    if (slab->start == NULL) {
        slab_destroy(pages, slab);
        return false;
    }
    ring_init(&slab->link);
    slab_set_locked(pages, slab, UINT64_MAX >> (WORD_BITS - count), count);
    figure_add_locked(&pages->total, count);
    return true;
}

void pages_init(struct pages *pages, struct memory *memory) {
    *pages = (struct pages){.memory = memory};
    ring_init(&pages->unused);
    ring_init(&pages->partial);
    ring_init(&pages->full);
}

void pages_destroy(struct pages *pages) {
    struct ring *const rings[] = {&pages->unused, &pages->partial, &pages->full};
    for (size_t i = 0; i < sizeof rings / sizeof(struct ring *); i++) {
        while (!ring_is_empty(rings[i])) {
            struct slab *slab = CONTAINER_OF(rings[i]->next, struct slab, link);
            ring_remove(&slab->link);
            slab_destroy(pages, slab);
        }
    }
}

static struct page *slab_take_locked(struct pages *pages, struct slab *slab) {
    struct page *page = (void *)(slab->start + (size_t)bit_lowest(slab->free) * PAGE_BYTES);
    slab_set_locked(pages, slab, slab->free & (slab->free - 1), slab->free_count - 1);
    page->slab = slab;
    return page;
}

/* Returns the first slab of `preferred` or, if that list is empty, of `other`. */
static struct slab *slab_first_locked(const struct ring *preferred, const struct ring *other) {
    return CONTAINER_OF((ring_is_empty(preferred) ? other : preferred)->next, struct slab, link);
}

void *page_take(struct pages *pages, enum page_need need) {
    struct page *page = NULL;
    mutex_lock(&pages->lock);
    if (figure_of(&pages->free) > need || slab_add_locked(pages)) {
        page = slab_take_locked(pages, slab_first_locked(&pages->partial, &pages->unused));
    }
    mutex_unlock(&pages->lock);
    return page;
}

void *page_take_beside(struct pages *pages, const struct page *neighbour) {
    struct page *page = NULL;
    mutex_lock(&pages->lock);
    if (figure_of(&pages->free) > NEED_ORDINARY || slab_add_locked(pages)) {
        const bool has_room = neighbour != NULL && neighbour->slab->free_count > 0;
        page = slab_take_locked(
            pages, has_room ? neighbour->slab : slab_first_locked(&pages->unused, &pages->partial));
    }
    mutex_unlock(&pages->lock);
    return page;
}

void page_give(struct pages *pages, struct page *page) {
    struct slab *slab = page->slab;
    const uint32_t number = (uint32_t)(((char *)page - slab->start) / PAGE_BYTES);
    mutex_lock(&pages->lock);
    slab_set_locked(pages, slab, slab->free | bit_at(number), slab->free_count + 1);
    mutex_unlock(&pages->lock);
}

bool pages_reserve(struct pages *pages, size_t timers) {
    bool granted = true;
    while (granted && figure_of(&pages->total) < pages_needed(timers)) {
        mutex_lock(&pages->lock);
        granted = slab_add_locked(pages);
        mutex_unlock(&pages->lock);
    }
    return granted;
}

/* A slab's worth of pages is left out of the surplus, so that enough pages stay whichever slab
 * pages_trim returns. */
size_t pages_surplus(const struct pages *pages, size_t timers) {
    const size_t kept = pages_needed(timers) + SLAB_PAGES - 1;
    const size_t total = figure_of(&pages->total);
    const size_t beyond = total > kept ? total - kept : 0;
    const size_t unused = figure_of(&pages->in_unused);
    return (beyond < unused ? beyond : unused) * PAGE_BYTES;
}

size_t pages_scattered(const struct pages *pages) {
    const size_t free = figure_of(&pages->free);
    const size_t unused = figure_of(&pages->in_unused);
    return free > unused ? (free - unused) * PAGE_BYTES : 0;
}

bool pages_trim(struct pages *pages, size_t timers) {
    struct slab *slab = NULL;
    mutex_lock(&pages->lock);
    if (pages_surplus(pages, timers) > 0) {
        slab = CONTAINER_OF(pages->unused.previous, struct slab, link);
        slab_set_locked(pages, slab, 0, 0);
        ring_remove(&slab->link);
        figure_add_locked(&pages->total, -(int64_t)slab->pages);
    }
    mutex_unlock(&pages->lock);
    if (slab != NULL) {
        slab_destroy(pages, slab);
    }
    return slab != NULL;
}
