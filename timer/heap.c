/* The 4-ary heap. */
#include "timer/heap.h"

#include <string.h>

#include "platform/compiler.h"

static bool heap_resize(struct heap *heap, struct memory *memory, size_t capacity) {
    struct hint *hints = memory_allocate(memory, capacity * sizeof *hints, CACHE_LINE);
    if (hints == NULL) {
        return false;
    }
    if (heap->count > 0) {
        memcpy(hints, heap->hints, heap->count * sizeof *hints);
    }
    heap_destroy(heap, memory);
    heap->hints = hints;
    heap->capacity = capacity;
    return true;
}

static size_t parent_of(size_t position) {
    return (position - 1) / HEAP_ARITY;
}

/* Each of these moves a hole to where `hint` belongs, and returns that position. */

static size_t hole_raise(struct heap *heap, size_t hole, const struct hint *hint) {
    while (hole > 0 && hint_before(hint, &heap->hints[parent_of(hole)])) {
        heap->hints[hole] = heap->hints[parent_of(hole)];
        hole = parent_of(hole);
    }
    return hole;
}

static size_t hole_sink(struct heap *heap, size_t hole, const struct hint *hint) {
    struct hint *hints = heap->hints;
    for (size_t first = 0; (first = hole * HEAP_ARITY + 1) < heap->count;) {
        const size_t end = first + HEAP_ARITY < heap->count ? first + HEAP_ARITY : heap->count;
        size_t least = first;
        for (size_t child = first + 1; child < end; child++) {
            least = hint_before(&hints[child], &hints[least]) ? child : least;
        }
        if (!hint_before(&hints[least], hint)) {
            break;
        }
        hints[hole] = hints[least];
        hole = least;
    }
    return hole;
}

bool heap_init(struct heap *heap, struct memory *memory) {
    return heap_resize(heap, memory, HEAP_LEAST_CAPACITY);
}

void heap_destroy(struct heap *heap, struct memory *memory) {
    memory_free(memory, heap->hints, heap->capacity * sizeof *heap->hints);
}

bool heap_push(struct heap *heap, struct memory *memory, const struct hint *hint) {
    if (heap->count == heap->capacity && !heap_resize(heap, memory, heap->capacity * 2)) {
        return false;
    }
    heap->hints[hole_raise(heap, heap->count++, hint)] = *hint;
    return true;
}

void heap_replace(struct heap *heap, size_t position, struct hint hint) {
    heap->hints[hole_sink(heap, hole_raise(heap, position, &hint), &hint)] = hint;
}

void heap_remove(struct heap *heap, size_t position) {
    if (position != --heap->count) {
        heap_replace(heap, position, heap->hints[heap->count]);
    }
}

struct hint heap_shed(struct heap *heap) {
    /* Popping the earlier half into the space that it vacates leaves it there in reverse order;
     * turned round, it is a heap. */
    const size_t count = heap->count;
    const size_t kept = count / 2;
    for (size_t i = 0; i < kept; i++) {
        const struct hint earliest = heap->hints[0];
        heap_remove(heap, 0);
        heap->hints[heap->count] = earliest;
    }
    const struct hint first_shed = heap->hints[0];
    for (size_t i = 0; i < kept; i++) {
        heap->hints[i] = heap->hints[count - 1 - i];
    }
    heap->count = kept;
    return first_shed;
}

void heap_trim(struct heap *heap, struct memory *memory) {
    size_t capacity = heap->capacity;
    while (capacity > HEAP_LEAST_CAPACITY && heap->count < capacity / 4) {
        capacity /= 2;
    }
    if (capacity != heap->capacity) {
        heap_resize(heap, memory, capacity);
    }
}
