/* Records which timers belong to which group. A thread that needs both locks takes a child's slot
 * lock before its parent's, never after. */
#ifndef TIMER_GROUP_FAMILY_H
#define TIMER_GROUP_FAMILY_H

#include "timer/core/core.h"
#include "timer/slot/ancestry.h"

/* This function stands in as the callback of a group that has none, and does nothing. */
void family_no_callback(void *arg, const tick_event *event);

/* Fills in the links of a new timer, whose slot is locked, and adds the timer to its parent's
 * children. `parent` is 0, or the id of a timer that the caller has seen live. Returns 0 or a
 * negative errno. */
int family_join(struct table *table, uint32_t index, uint64_t parent, bool is_group);

/* Takes a locked timer off its parent's list of children, so that sweeps pass over the timer. The
 * parent still counts the timer as a child. */
void family_unlist(struct table *table, uint32_t index);

/* Removes a locked timer that is about to be freed from its parent and from the sweep queue.
 * Returns the parent's id if the parent has ended and has just lost its last child, and otherwise
 * 0. */
uint64_t family_leave(struct core *core, uint32_t index);

/* Removes the first child from a locked group, after that child has been freed without a call of
 * family_leave. */
void family_drop_first(struct core *core, struct locked_slot *group, struct links *links);

#endif
