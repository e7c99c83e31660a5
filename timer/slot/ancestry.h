/* Following a timer's parents. Each function is for a SLOT_LINKED timer that the caller has locked,
 * or is running. */
#ifndef TIMER_SLOT_ANCESTRY_H
#define TIMER_SLOT_ANCESTRY_H

#include "timer/slot/table.h"

enum { ANCESTORS_MOST = 32 };

/* A timer has ended as soon as an ancestor has, whatever its own slot says. */
enum ancestry { ANCESTORS_LIVE, ANCESTOR_STOPPED, ANCESTOR_CANCELLED };

enum ancestry ancestry_of(const struct table *table, uint32_t index);
bool ancestry_includes(const struct table *table, uint32_t index, uint64_t ancestor);

/* A copy of the indices of a timer and its ancestors, which may be read after the timer is freed.
 */
struct lineage {
    uint32_t count;
    uint32_t indices[1 + ANCESTORS_MOST];
};

/* This takes any locked timer. One that is not linked gets an empty lineage. */
void lineage_read(struct lineage *lineage, const struct table *table,
                  const struct locked_slot *locked);
bool lineage_has(const struct lineage *lineage, uint32_t index);

#endif
