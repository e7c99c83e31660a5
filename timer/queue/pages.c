/* Pages come in slabs, which are large enough for the system to take back under any allocator. */
#include "timer/queue/pages.h"

enum {
    SLAB_BYTES = SLAB_PAGES * PAGE_BYTES,
    ALL_FREE = (1 << SLAB_PAGES) - 1,
};

struct slab {
    struct ring link;
    char *start;
    uint64_t free; /* A bit for each page. */
};

static size_t slabs_needed(size_t timers) {
    return (timers / SEGMENT_ENTRIES + SPARE_PAGES + SLAB_PAGES - 1) / SLAB_PAGES;
}

static void slabs_count_locked(_Atomic size_t *count, int32_t change) {
    const size_t old = atomic_load_explicit(count, memory_order_relaxed);
    atomic_store_explicit(count, old + (size_t)change, memory_order_relaxed);
}

static size_t slabs_surplus(const struct pages *pages, size_t timers) {
    const size_t all = atomic_load_explicit(&pages->slabs, memory_order_relaxed);
    const size_t unused = atomic_load_explicit(&pages->unused_slabs, memory_order_relaxed);
    const size_t needed = slabs_needed(timers);
    const size_t beyond = all > needed ? all - needed : 0;
    return beyond < unused ? beyond : unused;
}

static void slab_destroy(struct pages *pages, struct slab *slab) {
    memory_return(pages->memory, slab->start, SLAB_BYTES);
    memory_free(pages->memory, slab, sizeof *slab);
}

static bool slab_add_locked(struct pages *pages) {
    struct slab *slab = memory_allocate(pages->memory, sizeof *slab, alignof(struct slab));
    if (slab == NULL) {
        return false;
    }
    *slab = (struct slab){.start = memory_allocate(pages->memory, SLAB_BYTES, PAGE_BYTES),
                          .free = ALL_FREE};
    if (slab->start == NULL) {
        slab_destroy(pages, slab);
        return false;
    }
    ring_append(&pages->unused, &slab->link);
    pages->free += SLAB_PAGES;
    slabs_count_locked(&pages->slabs, 1);
    slabs_count_locked(&pages->unused_slabs, 1);
    return true;
}

/* An unused slab goes to the front, since its pages are the likeliest to be resident. */
static void slab_set_locked(struct pages *pages, struct slab *slab, uint64_t free) {
    slabs_count_locked(&pages->unused_slabs, (free == ALL_FREE) - (slab->free == ALL_FREE));
    if (free == ALL_FREE) {
        ring_move(pages->unused.next, &slab->link);
    } else if (free == 0) {
        ring_move(&pages->full, &slab->link);
    } else if (slab->free == 0 || slab->free == ALL_FREE) {
        ring_move(&pages->partial, &slab->link);
    }
    slab->free = free;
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

void *page_take(struct pages *pages, enum page_need need) {
    struct page *page = NULL;
    mutex_lock(&pages->lock);
    if (pages->free > need || slab_add_locked(pages)) {
        const struct ring *ring = ring_is_empty(&pages->partial) ? &pages->unused : &pages->partial;
        struct slab *slab = CONTAINER_OF(ring->next, struct slab, link);
        page = (void *)(slab->start + (size_t)bit_lowest(slab->free) * PAGE_BYTES);
        slab_set_locked(pages, slab, slab->free & (slab->free - 1));
        pages->free--;
        page->slab = slab;
    }
    mutex_unlock(&pages->lock);
    return page;
}

void page_give(struct pages *pages, struct page *page) {
    struct slab *slab = page->slab;
    const uint32_t number = (uint32_t)(((char *)page - slab->start) / PAGE_BYTES);
    mutex_lock(&pages->lock);
    slab_set_locked(pages, slab, slab->free | bit_at(number));
    pages->free++;
    mutex_unlock(&pages->lock);
}

bool pages_reserve(struct pages *pages, size_t timers) {
    bool granted = true;
    while (granted &&
           atomic_load_explicit(&pages->slabs, memory_order_relaxed) < slabs_needed(timers)) {
        mutex_lock(&pages->lock);
        granted = slab_add_locked(pages);
        mutex_unlock(&pages->lock);
    }
    return granted;
}

size_t pages_surplus(const struct pages *pages, size_t timers) {
    return slabs_surplus(pages, timers) * SLAB_BYTES;
}

bool pages_trim(struct pages *pages, size_t timers) {
    struct slab *slab = NULL;
    mutex_lock(&pages->lock);
    if (slabs_surplus(pages, timers) > 0) {
        slab = CONTAINER_OF(pages->unused.previous, struct slab, link);
        ring_remove(&slab->link);
        pages->free -= SLAB_PAGES;
        slabs_count_locked(&pages->slabs, -1);
        slabs_count_locked(&pages->unused_slabs, -1);
    }
    mutex_unlock(&pages->lock);
    if (slab != NULL) {
        slab_destroy(pages, slab);
    }
    return slab != NULL;
}
