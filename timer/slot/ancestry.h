/* Follows a timer's parents. Unless its comment says otherwise, each function takes a SLOT_LINKED
 * timer that the caller has locked, or whose callback or release the caller is running. */
#ifndef TIMER_SLOT_ANCESTRY_H
#define TIMER_SLOT_ANCESTRY_H

#include "timer/slot/table.h"

enum { ANCESTORS_MOST = 32 };

/* A timer has ended as soon as an ancestor has, whatever its own slot says. */
enum ancestry { ANCESTORS_LIVE, ANCESTOR_STOPPED, ANCESTOR_CANCELLED };

enum ancestry ancestry_of(const struct table *table, uint32_t index);
bool ancestry_includes(const struct table *table, uint32_t index, uint64_t ancestor);

/* A lineage is a copy of the indices of a timer and its ancestors. The copy may still be read after
 * the timer is freed. */
struct lineage {
    uint32_t count;
    uint32_t indices[1 + ANCESTORS_MOST];
};

/* Reads the lineage of any locked timer. A timer that is not SLOT_LINKED gets an empty lineage. */
void lineage_read(struct lineage *lineage, const struct table *table,
                  const struct locked_slot *locked);
bool lineage_has(const struct lineage *lineage, uint32_t index);

#endif
