/* A slot shows as running during its timer's release, and so keeps its generation for the threads
 * that wait for the timer. The running slot also holds off tick_service_destroy while the releasing
 * thread is outside its change. */
#include "timer/group/release.h"

#include "timer/group/sweep_queue.h"

/* Puts the timer's ended ancestors in the sweep queue, after the timer's release has ended its
 * thread. That thread may have been sweeping them, so other threads must take over. Until the
 * timer's slot is freed, its ancestors and the service cannot be freed. */
static void ancestors_defer(struct core *core, uint32_t index) {
    const struct table *table = &core->table;
    if (core_check(core) != 0 || !slot_has(table_slot(table, index), SLOT_LINKED)) {
        return;
    }
    struct change change = change_begin(core);
    while ((index = table_links(table, index)->parent) != NO_INDEX) {
        slot_lock(&change.locked, table_slot(table, index), table_id(table, index), LOCK_TO_KEEP);
        if (change_is(&change, SLOT_ENDED)) {
            sweep_queue_add(core, index);
        }
        change_unlock(&change);
    }
    sweep_request(core);
    change_leave(&change);
}

COLD void release_interrupted(void *context) {
    const struct frame *frame = &((const struct release *)context)->frame;
    handover(frame->core, HANDOVER_TIMER_USED, frame->id);
    frame_leave(frame);
    ancestors_defer(frame->core, id_index(frame->id));
    release_finish(frame->core, frame->id);
}

/* Frees the locked slot. If the parent has ended and this was its last child, locks the parent and
 * returns true, so that the caller can complete the parent too. */
static bool free_and_ascend(struct change *change) {
    const uint64_t parent =
        change_is(change, SLOT_LINKED) ? family_leave(change->core, change->locked.index) : 0;
    change_free(change);
    return parent != 0 && change_lock(change, parent, LOCK_TO_DROP);
}

struct local *release_and_free(struct core *core, struct local *local, struct locked_slot locked) {
    struct change change = {core, local, locked, TIME_NEVER};
    do {
        if (change_is(&change, SLOT_RUNNING) || change_has_children(&change)) {
            change_unlock(&change);
            break;
        }
        if (change_is(&change, SLOT_RELEASE)) {
            const uint64_t id = slot_locked_id(&change.locked);
            const release_hook function = locked_release(core, &change.locked);
            void *arg = change.locked.slot->arg;
            slot_begin_run(&change.locked);
            change_unlock(&change);
            change_leave(&change);
            release_call(core, id, function, arg, slot_end_reason(&change.locked));
            if (core_check(core) != 0) {
                return NULL;
            }
            struct slot *slot = change.locked.slot;
            change = change_begin(core);
            slot_lock(&change.locked, slot, id, LOCK_TO_DROP);
        }
    } while (free_and_ascend(&change));
    return change.local;
}

void release_finish(struct core *core, uint64_t id) {
    if (core_check(core) == 0) {
        struct change change = change_begin(core);
        if (change_lock(&change, id, LOCK_TO_DROP) && free_and_ascend(&change)) {
            change_complete(&change);
        }
        change_leave(&change);
    }
}
