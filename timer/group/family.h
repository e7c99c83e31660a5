/* Who belongs to which group. A child's slot is locked before its parent's, never after. */
#ifndef TIMER_GROUP_FAMILY_H
#define TIMER_GROUP_FAMILY_H

#include "timer/core/core.h"
#include "timer/slot/ancestry.h"

/* The callback of a group that has none. */
void family_no_callback(void *arg, const tick_event *event);

/* Fills in the links of a new timer, whose slot is locked. `parent` is 0, or has been seen live.
 * Returns 0 or a negative errno. */
int family_join(struct table *table, uint32_t index, uint64_t parent, bool is_group);

/* Takes a locked timer off its parent's list, so that sweeps pass over it. */
void family_unlist(struct table *table, uint32_t index);

/* For a locked timer that is about to be freed. Returns its parent's id if that has ended and has
 * just lost its last child, or else 0. */
uint64_t family_leave(struct core *core, uint32_t index);

/* For a locked group whose first child has been freed without family_leave. */
void family_drop_first(struct core *core, struct locked_slot *group);

#endif
