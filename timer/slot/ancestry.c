/* A parent's slot is freed after its children's, so these walks need no lock. */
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
