/* What ties a group and its children together, kept beside their slots. */
#ifndef TIMER_SLOT_LINKS_H
#define TIMER_SLOT_LINKS_H

#include <stdbool.h>
#include <stdint.h>

#define NO_INDEX UINT32_MAX

/* The lists that a timer can be in. */
enum link_list {
    LIST_SIBLINGS, /* Its parent's children. Guarded by the parent's slot. */
    LIST_SWEEPS,   /* Ended groups whose descendants are left for later. Guarded by sweeps.lock. */
    LINK_LISTS,
};

struct neighbours {
    uint32_t previous, next; /* `next` is the timer's own index while it is not in the list. */
};

/* Meaningful while its slot has SLOT_LINKED. A parent's slot is freed after its children's, so
 * whoever has a timer locked or running may follow `parent` to the top. */
struct links {
    /* Fixed when the timer starts. */
    uint32_t parent; /* Or NO_INDEX. */
    uint8_t ancestors;
    bool is_group;

    /* Guarded by its own slot. */
    bool ended_by_stop;   /* Fixed once the slot shows as ended. */
    bool awaits_sweep;    /* It is in LIST_SWEEPS. */
    uint32_t children;    /* That have not been freed. */
    uint32_t first_child; /* Of those that no sweep has finished with. */

    struct neighbours in[LINK_LISTS];
};

#endif
