/* Lists of hints, a segment at a time. */
#include "timer/hint.h"

#include "platform/compiler.h"

struct segment *segment_create(struct memory *memory) {
    struct segment *segment = memory_allocate(memory, sizeof *segment, CACHE_LINE);
    if (segment != NULL) {
        segment->next = NULL;
        segment->begin = segment->end = 0;
    }
    return segment;
}

void segment_destroy(struct memory *memory, struct segment *segment) {
    memory_free(memory, segment, sizeof *segment);
}

void list_append(struct hint_list *list, struct segment *segment) {
    segment->next = NULL;
    list_splice(list, &(struct hint_list){segment, segment, segment_count(segment)});
}

struct segment *list_detach(struct hint_list *list) {
    struct segment *segment = list->first;
    if (segment != NULL) {
        list->count -= segment_count(segment);
        list->first = segment->next;
        if (list->first == NULL) {
            list->last = NULL;
        }
    }
    return segment;
}

void list_splice(struct hint_list *to, struct hint_list *from) {
    if (from->first != NULL) {
        *(to->last != NULL ? &to->last->next : &to->first) = from->first;
        to->last = from->last;
        to->count += from->count;
        *from = (struct hint_list){0};
    }
}

void list_drop(struct hint_list *list, struct memory *memory, uint32_t count) {
    list->count -= count;
    list->first->begin += count;
    if (segment_count(list->first) == 0) {
        segment_destroy(memory, list_detach(list));
    }
}

void list_clear(struct hint_list *list, struct memory *memory) {
    while (list->first != NULL) {
        segment_destroy(memory, list_detach(list));
    }
}
