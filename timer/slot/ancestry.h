/* Following a timer's parents. Each function is for a SLOT_LINKED timer that the caller has locked,
 * or is running. */
#ifndef TIMER_SLOT_ANCESTRY_H
#define TIMER_SLOT_ANCESTRY_H

#include "timer/slot/table.h"

/* A timer has ended as soon as an ancestor has, whatever its own slot says. */
enum ancestry { ANCESTORS_LIVE, ANCESTOR_STOPPED, ANCESTOR_CANCELLED };

enum ancestry ancestry_of(const struct table *table, uint32_t index);
bool ancestry_includes(const struct table *table, uint32_t index, uint64_t ancestor);

#endif
