/* Doubly linked lists of timers, which refer to each other by index through their `struct links`.
 * The owner of a list serialises calls. */
#ifndef TIMER_GROUP_LINK_LIST_H
#define TIMER_GROUP_LINK_LIST_H

#include "timer/slot/table.h"

static inline struct neighbours *neighbours_of(const struct table *table, enum link_list list,
                                               uint32_t index) {
    return &table_links(table, index)->in[list];
}

static inline void link_insert(struct table *table, enum link_list list, uint32_t *first,
                               uint32_t index) {
    *neighbours_of(table, list, index) = (struct neighbours){NO_INDEX, *first};
    if (*first != NO_INDEX) {
        neighbours_of(table, list, *first)->previous = index;
    }
    *first = index;
}

/* Removes the timer from the list. Removing a timer for a second time does nothing. */
static inline void link_remove(struct table *table, enum link_list list, uint32_t *first,
                               uint32_t index) {
    struct neighbours *own = neighbours_of(table, list, index);
    if (own->next == index) {
        return;
    }
    *(own->previous != NO_INDEX ? &neighbours_of(table, list, own->previous)->next : first) =
        own->next;
    if (own->next != NO_INDEX) {
        neighbours_of(table, list, own->next)->previous = own->previous;
    }
    own->next = index;
}

#endif
