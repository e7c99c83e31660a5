/* An intrusive, circular, doubly linked list. One link stands for the list itself, and its `next`
 * is the first member. Its owner serialises calls. */
#ifndef PLATFORM_RING_H
#define PLATFORM_RING_H

#include <stdbool.h>

#include "platform/compiler.h"

struct ring {
    struct ring *previous, *next;
};

static inline void ring_init(struct ring *ring) {
    ring->previous = ring->next = ring;
}

/* For a member's link: whether it is in no list. */
static inline bool ring_is_empty(const struct ring *ring) {
    return ring->next == ring;
}

/* Puts `link` just before `ring`, which makes it a list's last member. */
static inline void ring_append(struct ring *ring, struct ring *link) {
    *link = (struct ring){ring->previous, ring};
    ring->previous->next = link;
    ring->previous = link;
}

/* A second time does nothing. */
static inline void ring_remove(struct ring *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    ring_init(link);
}

/* Puts `link`, which is in no list, where `old` is. That may stand for a list, or be in none. */
static inline void ring_replace(struct ring *old, struct ring *link) {
    ring_append(old, link);
    ring_remove(old);
}

/* Makes `link` the last member of `ring`, wherever it was. */
static inline void ring_move(struct ring *ring, struct ring *link) {
    ring_remove(link);
    ring_append(ring, link);
}

#endif
