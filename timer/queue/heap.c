/* Implements the 4-ary heap, whose array is split over segments. */
#include "timer/queue/heap.h"

#include <string.h>

enum { DIRECTORY_LEAST = 16 };

static uint32_t segments_for(size_t count) {
    return (uint32_t)((count + HEAP_ARITY - 1 + SEGMENT_ENTRIES - 1) / SEGMENT_ENTRIES);
}

static bool directory_resize(struct heap *heap, struct pages *pages, uint32_t capacity) {
    struct segment **segments = memory_allocate(pages->memory, capacity * sizeof(struct segment *),
                                                alignof(struct segment *));
    if (segments == NULL) {
        return false;
    }
    if (heap->segment_count > 0) {
        memcpy(segments, heap->segments, heap->segment_count * sizeof(struct segment *));
    }
    heap_destroy(heap, pages);
    heap->segments = segments;
    heap->segment_capacity = capacity;
    return true;
}

static bool heap_grow(struct heap *heap, struct pages *pages) {
    if (heap->segment_count == heap->segment_capacity &&
        !directory_resize(heap, pages, 2 * heap->segment_capacity)) {
        return false;
    }
    heap->segments[heap->segment_count] = page_take(pages, NEED_LAST_RESORT);
    const bool grew = heap->segments[heap->segment_count] != NULL;
    heap->segment_count += grew;
    return grew;
}

/* Frees unused segments but one, so that a count that goes up and down does not take and free a
 * page each time. */
static void heap_shrink(struct heap *heap, struct pages *pages) {
    while (heap->segment_count > segments_for(heap->count) + 1) {
        page_give(pages, &heap->segments[--heap->segment_count]->page);
    }
}

/* hole_raise and hole_sink each move a hole in the heap towards where `entry` belongs, and return
 * where the hole ends up. */

static size_t hole_raise(struct heap *heap, size_t hole, const struct entry *entry) {
    while (hole > 0 && entry_before(entry, heap_at(heap, (hole - 1) / HEAP_ARITY))) {
        *heap_at(heap, hole) = *heap_at(heap, (hole - 1) / HEAP_ARITY);
        hole = (hole - 1) / HEAP_ARITY;
    }
    return hole;
}

static struct entry *hole_sink(struct heap *heap, size_t hole, const struct entry *entry) {
    struct entry *place = heap_at(heap, hole);
    for (size_t first = 0; (first = hole * HEAP_ARITY + 1) < heap->count;) {
        struct entry *children = heap_at(heap, first);
        const size_t count = heap->count - first < HEAP_ARITY ? heap->count - first : HEAP_ARITY;
        size_t least = 0;
        for (size_t child = 1; child < count; child++) {
            least = entry_before(&children[child], &children[least]) ? child : least;
        }
        if (!entry_before(&children[least], entry)) {
            break;
        }
        *place = children[least];
        place = &children[least];
        hole = first + least;
    }
    return place;
}

bool heap_init(struct heap *heap, struct pages *pages) {
    return directory_resize(heap, pages, DIRECTORY_LEAST) && heap_grow(heap, pages);
}

void heap_destroy(struct heap *heap, struct pages *pages) {
    memory_free(pages->memory, heap->segments, heap->segment_capacity * sizeof(struct segment *));
}

bool heap_expect(struct heap *heap, struct pages *pages, size_t count) {
    const uint32_t needed = segments_for(count) + 1;
    if (needed > heap->segment_capacity || heap->segment_capacity > 4 * needed + DIRECTORY_LEAST) {
        directory_resize(heap, pages, 2 * needed);
    }
    return needed <= heap->segment_capacity;
}

bool heap_push(struct heap *heap, struct pages *pages, const struct entry *entry) {
    if (segments_for(heap->count + 1) > heap->segment_count && !heap_grow(heap, pages)) {
        return false;
    }
    *heap_at(heap, hole_raise(heap, heap->count++, entry)) = *entry;
    return true;
}

void heap_replace(struct heap *heap, size_t position, struct entry entry) {
    *hole_sink(heap, hole_raise(heap, position, &entry), &entry) = entry;
}

void heap_remove(struct heap *heap, struct pages *pages, size_t position) {
    if (position != --heap->count) {
        heap_replace(heap, position, *heap_at(heap, heap->count));
    }
    heap_shrink(heap, pages);
}

struct entry heap_shed(struct heap *heap, struct pages *pages, size_t count) {
    struct entry earliest = {.deadline = TIME_NEVER};
    for (; count > 0; count--) {
        const struct entry *last = heap_at(heap, --heap->count);
        earliest = entry_before(last, &earliest) ? *last : earliest;
    }
    heap_shrink(heap, pages);
    return earliest;
}
