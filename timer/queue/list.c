/* Moves whole segments between lists. */
#include "timer/queue/list.h"

void list_append(struct list *list, struct segment *segment) {
    segment->next = NULL;
    list_splice(list, &(struct list){segment, segment, segment_count(segment)});
}

struct segment *list_detach(struct list *list) {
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

void list_splice(struct list *to, struct list *from) {
    if (from->first != NULL) {
        *(to->last != NULL ? &to->last->next : &to->first) = from->first;
        to->last = from->last;
        to->count += from->count;
        *from = (struct list){0};
    }
}

void list_drop(struct list *list, struct pages *pages, uint32_t count) {
    list->count -= count;
    list->first->begin += count;
    if (segment_count(list->first) == 0) {
        page_give(pages, &list_detach(list)->page);
    }
}

bool list_extend(struct list *list, struct pages *pages) {
    struct segment *segment = page_take(pages, NEED_ORDINARY);
    if (segment != NULL) {
        segment->begin = segment->end = 0;
        list_append(list, segment);
    }
    return segment != NULL;
}
