/* Lists of entries. A list is a chain of segments, and each segment is one page of entries. */
#ifndef TIMER_QUEUE_LIST_H
#define TIMER_QUEUE_LIST_H

#include "timer/slot/entry.h"
#include "timer/slot/pages.h"

struct segment {
    struct page page;
    struct segment *next;
    uint32_t begin, end; /* The entries from `begin` up to `end` are in use. */
    struct entry entries[SEGMENT_ENTRIES];
};
_Static_assert(sizeof(struct segment) <= PAGE_BYTES, "a segment is one page");

/* A list is first in, first out, and has no empty segment. A zeroed list is empty. Its owner
 * serialises calls. */
struct list {
    struct segment *first, *last;
    size_t count;
};

static inline uint32_t segment_count(const struct segment *segment) {
    return segment->end - segment->begin;
}

static inline struct entry *segment_front(struct segment *segment) {
    return &segment->entries[segment->begin];
}

static inline struct entry *segment_back(struct segment *segment) {
    return &segment->entries[segment->end - 1];
}

/* Adds the segment to the end of the list, which takes ownership of it. */
void list_append(struct list *list, struct segment *segment);

/* Removes the first segment and gives it to the caller. Returns null if the list is empty. */
struct segment *list_detach(struct list *list);

/* Moves all of `from` to the end of `to`. */
void list_splice(struct list *to, struct list *from);

/* Removes `count` entries from the front of the first segment, and frees the segment if that
 * empties it. */
void list_drop(struct list *list, struct pages *pages, uint32_t count);

/* Adds an empty segment, in which the caller must put an entry at once. Returns false if there is
 * no memory. */
bool list_extend(struct list *list, struct pages *pages);

/* Makes sure that the last segment has room, where the caller must put an entry at once. Returns
 * false if there is no memory. */
static inline bool list_reserve(struct list *list, struct pages *pages) {
    return LIKELY(list->last != NULL && list->last->end < SEGMENT_ENTRIES) ||
           list_extend(list, pages);
}

static inline bool list_push(struct list *list, struct pages *pages, const struct entry *entry) {
    if (!list_reserve(list, pages)) {
        return false;
    }
    list->last->entries[list->last->end++] = *entry;
    list->count++;
    return true;
}

#endif
