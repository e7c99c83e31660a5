/* The rarer parts of a change, which are kept out of line. */
#include "timer/core/change.h"

#include <string.h>

#include "timer/core/maintenance.h"

void change_count_entry(struct core *core, struct local *local) {
    if (++local->entries_made == ENTRIES_PER_ASSIST) {
        maintenance_assist(core, local);
    }
}

void change_announce(struct core *core, struct local *local, int64_t deadline,
                     enum queue_id queue) {
    const enum time_base base = queue_traits(queue).base;
    if (UNLIKELY(base_can_step(base))) {
        deadline = instant_wake_at(core_instant(core), base, deadline);
    }
    core_wake_by(core, deadline);
    change_count_entry(core, local);
}

/* Gives the thread's longest-unused free slots back to the table. Any entries that those slots
 * still have in the queues will not be reused, and so are garbage. */
void change_spill(struct core *core, struct local *local) {
    const bool in_storm = executor_items_waiting(&core->executor) >= STACKED_INDICES;
    table_give(&core->table, local->slots, LOCAL_SLOT_BATCH, in_storm);
    local->slot_count -= LOCAL_SLOT_BATCH;
    memmove(local->slots, local->slots + LOCAL_SLOT_BATCH, local->slot_count * sizeof(uint32_t));
    maintenance_assist(core, local);
}
