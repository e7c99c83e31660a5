/* Maintains the links between groups and their children. */
#include "timer/group/family.h"

#include "timer/core/waiters.h"
#include "timer/group/link_list.h"
#include "timer/group/sweep_queue.h"

void family_no_callback(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
}

/* Returns 0 if the locked timer `parent` may get a child, and otherwise a negative errno. If an
 * ancestor ends after this check, its sweep has yet to reach `parent`, and so will find the
 * child. */
static int parent_refusal(const struct table *table, const struct locked_slot *parent) {
    const struct links *links =
        slot_is(parent, SLOT_LINKED) ? table_links(table, parent->index) : NULL;
    const bool has_ancestors = links != NULL && links->parent != NO_INDEX;
    if (slot_is(parent, SLOT_ENDED) ||
        (has_ancestors && ancestry_of(table, parent->index) != ANCESTORS_LIVE)) {
        return -ENOENT;
    }
    if (links == NULL || !links->is_group) {
        return -EINVAL;
    }
    return links->ancestors < ANCESTORS_MOST ? 0 : -ELOOP;
}

int family_join(struct table *table, uint32_t index, uint64_t parent, bool is_group) {
    struct links *links = table_links(table, index);
    *links = (struct links){.parent = NO_INDEX, .is_group = is_group, .first_child = NO_INDEX};
    if (parent == 0) {
        return 0;
    }
    struct locked_slot locked;
    if (!slot_lock(&locked, table_slot(table, id_index(parent)), parent, LOCK_TO_KEEP)) {
        return -ENOENT;
    }
    const int error = parent_refusal(table, &locked);
    if (error == 0) {
        struct links *above = table_links(table, locked.index);
        links->parent = locked.index;
        links->ancestors = (uint8_t)(above->ancestors + 1);
        above->children++;
        link_insert(table, LIST_SIBLINGS, &above->first_child, index);
    }
    slot_unlock(&locked);
    return error;
}

/* Locks the timer's parent, and takes the timer off the parent's list of children. The caller must
 * unlock the parent. */
static struct locked_slot parent_unlist(struct table *table, uint32_t index) {
    const uint32_t parent = table_links(table, index)->parent;
    struct locked_slot locked;
    slot_lock(&locked, table_slot(table, parent), table_id(table, parent), LOCK_TO_KEEP);
    link_remove(table, LIST_SIBLINGS, &table_links(table, parent)->first_child, index);
    return locked;
}

void family_unlist(struct table *table, uint32_t index) {
    const struct locked_slot parent = parent_unlist(table, index);
    slot_unlock(&parent);
}

/* Counts one child less in a locked group. Returns true if that child was the last. */
HOT bool child_subtract(struct core *core, struct locked_slot *group, struct links *links) {
    const bool was_last = --links->children == 0;
    if (was_last) {
        waiters_notify(core, group, GOAL_CHILDLESS);
    }
    return was_last;
}

uint64_t family_leave(struct core *core, uint32_t index) {
    struct table *table = &core->table;
    sweep_queue_remove(core, index);
    if (table_links(table, index)->parent == NO_INDEX) {
        return 0;
    }
    struct locked_slot parent = parent_unlist(table, index);
    const bool was_last = child_subtract(core, &parent, table_links(table, parent.index));
    slot_unlock(&parent);
    return was_last && slot_is(&parent, SLOT_ENDED) ? slot_locked_id(&parent) : 0;
}

void family_drop_first(struct core *core, struct locked_slot *group, struct links *links) {
    link_remove(&core->table, LIST_SIBLINGS, &links->first_child, links->first_child);
    child_subtract(core, group, links);
}
