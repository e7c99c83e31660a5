/* The rarer parts of a change. */
#include "timer/core/change.h"

#include <string.h>

#include "timer/core/maintenance.h"
#include "timer/thread/frame.h"

void change_count_entry(struct core *core, struct local *local) {
    if (++local->entries_made == ENTRIES_PER_HELP) {
        maintenance_help(core, local);
    }
}

void change_announce(struct core *core, struct local *local, int64_t deadline,
                     enum queue_id queue) {
    if (UNLIKELY(queue == QUEUE_WALL)) {
        const int64_t now = core_now(core); /* First, so that a stall makes the estimate early. */
        deadline = wall_wake_at(deadline, now, core_wall_now(core));
    }
    core_wake_by(core, deadline);
    change_count_entry(core, local);
}

/* Gives back the longest-unused slots. Their entries, if they have any, are now garbage. */
void change_spill(struct core *core, struct local *local) {
    table_give(&core->table, local->slots, LOCAL_SLOT_BATCH);
    local->slot_count -= LOCAL_SLOT_BATCH;
    memmove(local->slots, local->slots + LOCAL_SLOT_BATCH, local->slot_count * sizeof(uint32_t));
    maintenance_help(core, local);
}

/* A drain may have looked at this slot already, so it is told to look at the chunk again. Only a
 * service with a tick thread drains, so the clock is the system's. */
COLD void change_tell_drains(struct core *core, uint32_t index, int64_t deadline,
                             enum queue_id queue) {
    if (queue == QUEUE_WALL) {
        const int64_t now = core_now(core);
        deadline = wall_estimate(deadline, now, core_wall_now(core));
    }
    struct drains *drains = &core->drains;
    const struct frame *frame = frame_find(frame_innermost, core);
    if (deadline != TIME_NEVER && deadline <= atomic_load(&drains->until) && frame != NULL &&
        frame->repeat_due <= atomic_load(&drains->began)) {
        mutex_lock(&drains->lock);
        const uint64_t stamp = atomic_load(&drains->stamps) + 1;
        atomic_store(&core->table.chunks[index >> CHUNK_BITS]->stamp, stamp);
        atomic_store(&drains->stamps, stamp);
        mutex_unlock(&drains->lock);
    }
}

void change_end_doomed(struct change *change) {
    if (change_is(change, SLOT_ENDED)) {
        return;
    }
    if (locked_ancestry(change->core, &change->locked) == ANCESTOR_CANCELLED) {
        change_prevent(change);
        change_end(change, TICK_END_CANCELLED);
        return;
    }
    if (change_is(change, SLOT_LINKED)) {
        change_links(change)->ended_by_stop = true;
    }
    change_end(change, change_natural_end(change));
}
