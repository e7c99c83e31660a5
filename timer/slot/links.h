/* Links tie a group and its children together. They are kept in an array beside the slots. */
#ifndef TIMER_SLOT_LINKS_H
#define TIMER_SLOT_LINKS_H

#include <stdbool.h>
#include <stdint.h>

#define NO_INDEX UINT32_MAX

/* The lists that a timer can be in. */
enum link_list {
    LIST_SIBLINGS, /* The children of one parent. Guarded by the parent's slot lock. */
    /* The sweep queue, of ended groups that await a sweep. Guarded by the core's sweeps.lock. */
    LIST_SWEEPS,
    LINK_LISTS,
};

struct neighbours {
    /* link_remove sets `next` to the timer's own index, to show that the timer has left the
     * list. */
    uint32_t previous, next;
};

/* A timer's links are meaningful while its slot has SLOT_LINKED. A parent's slot is freed after its
 * children's, so a thread that has locked a timer, or is running it, may follow `parent` to the
 * top. */
struct links {
    /* The next three fields are fixed when the timer starts. */
    uint32_t parent; /* The parent's index, or NO_INDEX if the timer has no parent. */
    uint8_t ancestors;
    bool is_group;

    /* The next four fields are guarded by the timer's own slot lock. */
    bool ended_by_stop;   /* This flag is fixed once the slot shows that the timer has ended. */
    bool awaits_sweep;    /* The timer is in LIST_SWEEPS. */
    uint32_t children;    /* The number of children that have not been freed. */
    uint32_t first_child; /* The head of the list of children that no sweep has finished with. */

    struct neighbours in[LINK_LISTS];
};

#endif
