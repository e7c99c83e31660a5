/* Hints, and lists of them. A hint says when to look at a slot; the slot says what is true. Inbox,
 * wheel, heap and run queue hold only hints, so a timer can end without being found in them. */
#ifndef TIMER_HINT_H
#define TIMER_HINT_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"
#include "platform/memory.h"

enum { INDEX_BITS = 28 };

/* Where a timer's callback runs. */
enum route { ROUTE_POOL, ROUTE_LANE, ROUTE_DIRECT };

/* 20 bytes: with a slot's 32, the whole cost of a plain timer. */
#pragma pack(push, 4)
struct hint {
    int64_t deadline;
    uint64_t tie;     /* Names the arming: unique, never 0, and rising within a thread. */
    uint32_t address; /* The slot's index, under the route. */
};
#pragma pack(pop)

static inline struct hint hint_make(int64_t deadline, uint64_t tie, uint32_t index,
                                    enum route route) {
    return (struct hint){deadline, tie, index | (uint32_t)route << INDEX_BITS};
}

static inline uint32_t hint_index(const struct hint *hint) {
    return hint->address & ((1U << INDEX_BITS) - 1);
}

static inline enum route hint_route(const struct hint *hint) {
    return (enum route)(hint->address >> INDEX_BITS);
}

/* The firing order. Without branches, which would be unpredictable. */
static inline bool hint_before(const struct hint *a, const struct hint *b) {
    return (a->deadline < b->deadline) | ((a->deadline == b->deadline) & (a->tie < b->tie));
}

enum { SEGMENT_HINTS = 204 }; /* Makes a segment 4 KiB. */

struct segment {
    struct segment *next;
    uint32_t begin, end; /* The hints in use. */
    struct hint hints[SEGMENT_HINTS];
};

/* A FIFO of hints, with no empty segment. Empty when zeroed. Its owner serialises calls. */
struct hint_list {
    struct segment *first, *last;
    size_t count;
};

/* Returns an empty segment, or null if there is no memory. */
struct segment *segment_create(struct memory *memory);
void segment_destroy(struct memory *memory, struct segment *segment);

static inline uint32_t segment_count(const struct segment *segment) {
    return segment->end - segment->begin;
}

static inline struct hint *segment_front(struct segment *segment) {
    return &segment->hints[segment->begin];
}

static inline struct hint *segment_back(struct segment *segment) {
    return &segment->hints[segment->end - 1];
}

/* The list takes over the segment, which the caller fills at once if it is empty. */
void list_append(struct hint_list *list, struct segment *segment);

/* Hands the first segment over to the caller, or returns null. */
struct segment *list_detach(struct hint_list *list);

/* Moves all of `from` to the end of `to`. */
void list_splice(struct hint_list *to, struct hint_list *from);

/* Removes `count` hints from the first segment. */
void list_drop(struct hint_list *list, struct memory *memory, uint32_t count);

void list_clear(struct hint_list *list, struct memory *memory);

/* Makes room in the last segment, which the caller uses at once. False if there is no memory. */
static inline bool list_reserve(struct hint_list *list, struct memory *memory) {
    if (list->last == NULL || list->last->end == SEGMENT_HINTS) {
        struct segment *segment = segment_create(memory);
        if (segment == NULL) {
            return false;
        }
        list_append(list, segment);
    }
    return true;
}

static inline bool list_push(struct hint_list *list, struct memory *memory,
                             const struct hint *hint) {
    if (!list_reserve(list, memory)) {
        return false;
    }
    list->last->hints[list->last->end++] = *hint;
    list->count++;
    return true;
}

#endif
