/* Drains that overlap share one set of marks, so each drain may also wait for what another drain
 * waits for. Only a service with a tick thread can be drained, so the clock is the system's. */
#include "timer/core/drains.h"

#include "timer/thread/frame.h"

/* Returns the word that holds the timer's mark. Accesses are relaxed, because marks are written
 * under the drains' lock and, except when a drain begins, under the timer's slot lock too. */
static _Atomic uint64_t *marks_of(const struct core *core, uint32_t index, enum drain_mark mark) {
    return &core->table.chunks[index >> CHUNK_BITS]->marks[mark][index % CHUNK_SLOTS / WORD_BITS];
}

bool drains_exempt(const struct core *core, uint32_t index, enum drain_mark mark) {
    return atomic_load_explicit(marks_of(core, index, mark), memory_order_relaxed) & bit_at(index);
}

static void mark_set_locked(struct core *core, uint32_t index, enum drain_mark mark, bool exempt) {
    _Atomic uint64_t *marks = marks_of(core, index, mark);
    const uint64_t others = atomic_load_explicit(marks, memory_order_relaxed) & ~bit_at(index);
    atomic_store_explicit(marks, others | (exempt ? bit_at(index) : 0), memory_order_relaxed);
}

void drains_enter(struct core *core, struct drain drain) {
    struct drains *drains = &core->drains;
    mutex_lock(&drains->lock);
    for (uint32_t index = 0; index < table_size(&core->table); index += WORD_BITS) {
        atomic_store_explicit(marks_of(core, index, MARK_PENDING), 0, memory_order_relaxed);
        atomic_store_explicit(marks_of(core, index, MARK_RUN), 0, memory_order_relaxed);
    }
    drains->until = drains->count++ > 0 ? time_max(drains->until, drain.until) : drain.until;
    drains->began = time_max(drains->began, drain.began);
    atomic_fetch_or(&core->state, CORE_DRAINING);
    mutex_unlock(&drains->lock);
}

void drains_leave(struct core *core) {
    mutex_lock(&core->drains.lock);
    if (--core->drains.count == 0) {
        atomic_fetch_and(&core->state, ~(uint32_t)CORE_DRAINING);
    }
    mutex_unlock(&core->drains.lock);
}

/* Returns whether the calling thread is inside a callback or a release that a drain waits for. */
static bool caller_counts_locked(const struct core *core, struct drain all) {
    for (const struct frame *frame = frame_find(frame_innermost, core); frame != NULL;
         frame = frame_find(frame->outer, core)) {
        const uint32_t index = id_index(frame->id);
        if (frame->id != 0 && !drains_exempt(core, index, MARK_RUN) &&
            (!frame->is_firing || frame->due == TIME_MIN ||
             drain_counts(all, core_estimate(core, frame->queue, frame->due), frame->repeats))) {
            return true;
        }
    }
    return false;
}

/* A drain's walk may have passed this slot already. So if the new firing counts, the slot's chunk
 * is stamped, which tells the drain to come back. */
COLD void drains_note_arming(struct core *core, struct locked_slot locked, int64_t deadline,
                             bool was_pending) {
    struct drains *drains = &core->drains;
    const int64_t due = slot_is(&locked, SLOT_POSTED)
                            ? TIME_MIN
                            : core_estimate(core, slot_queue(&locked), deadline);
    mutex_lock(&drains->lock);
    const struct drain all = {drains->until, drains->began};
    const bool counts = drain_counts(all, due, false) && caller_counts_locked(core, all);
    if (counts || !was_pending) {
        mark_set_locked(core, locked.index, MARK_PENDING, !counts);
        if (counts || !slot_is(&locked, SLOT_RUNNING)) {
            mark_set_locked(core, locked.index, MARK_RUN, !counts);
        }
    }
    if (counts) {
        const uint64_t stamp = atomic_load_explicit(&drains->stamps, memory_order_relaxed) + 1;
        atomic_store_explicit(&core->table.chunks[locked.index >> CHUNK_BITS]->stamp, stamp,
                              memory_order_relaxed);
        atomic_store(&drains->stamps, stamp);
    }
    mutex_unlock(&drains->lock);
}

COLD void drains_note_run(struct core *core, uint32_t index) {
    mutex_lock(&core->drains.lock);
    mark_set_locked(core, index, MARK_RUN, drains_exempt(core, index, MARK_PENDING));
    mutex_unlock(&core->drains.lock);
}

COLD void drains_note_repeat(struct core *core, struct locked_slot locked, int64_t deadline) {
    struct drains *drains = &core->drains;
    const int64_t due = core_estimate(core, slot_queue(&locked), deadline);
    mutex_lock(&drains->lock);
    if (!drain_counts((struct drain){drains->until, drains->began}, due, true)) {
        mark_set_locked(core, locked.index, MARK_PENDING, true);
    }
    mutex_unlock(&drains->lock);
}
