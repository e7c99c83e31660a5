/* An intrusive, circular, doubly linked list. One link is the list's head, whose `next` is the
 * first member. Nothing here locks: the list's owner must serialise the calls. */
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

/* Given a head, whether the list has no member. Given a member's link, whether it is in no list. */
static inline bool ring_is_empty(const struct ring *ring) {
    return ring->next == ring;
}

/* Puts `link` just before `ring`. If `ring` is a head, `link` becomes the list's last member. */
static inline void ring_append(struct ring *ring, struct ring *link) {
    *link = (struct ring){ring->previous, ring};
    ring->previous->next = link;
    ring->previous = link;
}

/* Takes `link` out of its list. Does nothing if it is in none. */
static inline void ring_remove(struct ring *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    ring_init(link);
}

/* Puts `link`, which is in no list, in the place of `old`. `old` may be a head, a member, or a link
 * that is in no list. */
static inline void ring_replace(struct ring *old, struct ring *link) {
    ring_append(old, link);
    ring_remove(old);
}

/* Takes `link` out of any list that it is in, and makes it the last member of `ring`. */
static inline void ring_move(struct ring *ring, struct ring *link) {
    ring_remove(link);
    ring_append(ring, link);
}

#endif
