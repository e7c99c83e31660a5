/* A sweep takes the first child from the group's list until no child is left. A child that cannot
 * be freed yet is only taken off the list. Whichever thread frees the last child then runs the
 * group's release and frees the group. */
#include "timer/group/sweep.h"

#include "timer/group/release.h"

struct sweep {
    struct change *change;
    uint64_t group;
    int64_t budget;
};

static uint32_t first_child_locked(const struct change *change) {
    return change_is(change, SLOT_LINKED) ? change_links(change)->first_child : NO_INDEX;
}

/* The shortcut of a sweep, for a locked group whose slot shows that it has ended. Frees the group's
 * first child and returns true, if that child is pending, is not running, has no release and is not
 * a group. This function never waits for the child's lock. */
static bool sweep_quickly(struct change *change, struct links *links) {
    struct table *table = &change->core->table;
    const uint32_t child = links->first_child;
    const uint64_t id = table_id(table, child);
    if (table_links(table, child)->is_group || !local_has_room(change->local) ||
        core_is(change->core, UINT32_MAX) ||
        !slot_try_free(table_slot(table, child), id, SLOT_PENDING | SLOT_RUNNING | SLOT_RELEASE,
                       SLOT_PENDING)) {
        return false;
    }
    PROBE(cancel, id);
    family_drop_first(change->core, &change->locked, links);
    local_keep_slot(change->local, child);
    local_count(change->local, COUNT_CANCELLED, 1);
    return true;
}

/* Goes down from the group through each first child, and ends each timer on the way. The timer at
 * the bottom is completed, or is taken off its parent's list if it cannot be freed yet. The group
 * is locked on entry, and no timer is locked on return. */
static void sweep_step(struct change *change) {
    const struct table *table = &change->core->table;
    for (uint32_t child = 0; (child = first_child_locked(change)) != NO_INDEX;) {
        const uint64_t id = table_id(table, child);
        change_unlock(change);
        if (!change_lock(change, id, LOCK_TO_DROP)) {
            return;
        }
        change_end_doomed(change);
    }
    if (change_is(change, SLOT_RUNNING) || change_has_children(change)) {
        family_unlist(&change->core->table, change->locked.index);
    }
    change_complete(change);
}

static void sweep_run(struct sweep *sweep) {
    struct change *change = sweep->change;
    struct links *links = change_links(change);
    slot_publish(&change->locked);
    for (; links->first_child != NO_INDEX; sweep->budget--) {
        if (sweep->budget <= 0) {
            sweep_queue_rotate(change->core, change->locked.index);
            change_unlock(change);
            return;
        }
        if (sweep_quickly(change, links)) {
            continue;
        }
        sweep_step(change);
        if (change->local == NULL || !change_lock(change, sweep->group, LOCK_TO_DROP)) {
            return;
        }
    }
    sweep_queue_remove(change->core, change->locked.index);
    change_complete(change);
}

void sweep_and_complete(struct change *change) {
    if (change_is(change, SLOT_ENDED) && change_is_group(change)) {
        sweep_run(&(struct sweep){change, slot_locked_id(&change->locked), WORK_UNLIMITED});
    } else {
        change_complete(change);
    }
}

/* The next slice is requested before this one runs, since a release may block. */
void sweep_slice(struct core *core) {
    const bool is_owed = sweep_begin(core);
    sweep_request(core);
    if (!is_owed || !core_is_running(core)) {
        return;
    }
    struct change change = change_begin(core);
    struct sweep sweep = {&change, .budget = SWEEP_SLICE};
    while (change.local != NULL && sweep.budget-- > 1 &&
           (sweep.group = sweep_queue_next(core)) != 0) {
        if (change_lock(&change, sweep.group, LOCK_TO_DROP)) {
            sweep_run(&sweep);
        }
    }
    change_leave(&change);
}
