/* Walks from a timer up through its parents. A parent's slot is freed after its children's, so
 * these walks need no lock on the parents. */
#include "timer/slot/ancestry.h"

enum ancestry ancestry_of(const struct table *table, uint32_t index) {
    enum ancestry ancestry = ANCESTORS_LIVE;
    while ((index = table_links(table, index)->parent) != NO_INDEX) {
        if (slot_has_ended(table_slot(table, index))) {
            if (!table_links(table, index)->ended_by_stop) {
                return ANCESTOR_CANCELLED;
            }
            ancestry = ANCESTOR_STOPPED;
        }
    }
    return ancestry;
}

bool ancestry_includes(const struct table *table, uint32_t index, uint64_t ancestor) {
    while ((index = table_links(table, index)->parent) != NO_INDEX &&
           table_id(table, index) != ancestor) {
    }
    return index != NO_INDEX;
}

void lineage_read(struct lineage *lineage, const struct table *table,
                  const struct locked_slot *locked) {
    lineage->count = 0;
    for (uint32_t index = slot_is(locked, SLOT_LINKED) ? locked->index : NO_INDEX;
         index != NO_INDEX; index = table_links(table, index)->parent) {
        lineage->indices[lineage->count++] = index;
    }
}

bool lineage_has(const struct lineage *lineage, uint32_t index) {
    bool found = false;
    for (uint32_t i = 0; i < lineage->count; i++) {
        found = found || lineage->indices[i] == index;
    }
    return found;
}
