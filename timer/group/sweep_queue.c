/* No count is kept of a group's descendants, since every start would then write to all of the new
 * timer's ancestors. The pace of sweeping is set by the number of slots in use instead. */
#include "timer/group/sweep_queue.h"

#include "timer/core/waiters.h"
#include "timer/group/link_list.h"

static void sweeps_append_locked(struct core *core, uint32_t index) {
    struct sweeps *sweeps = &core->sweeps;
    sweeps->last = sweeps->first != NO_INDEX ? sweeps->last : index;
    link_insert(&core->table, LIST_SWEEPS, &sweeps->first, index);
}

static void sweeps_remove_locked(struct core *core, uint32_t index) {
    struct sweeps *sweeps = &core->sweeps;
    if (sweeps->last == index) {
        sweeps->last = neighbours_of(&core->table, LIST_SWEEPS, index)->previous;
    }
    link_remove(&core->table, LIST_SWEEPS, &sweeps->first, index);
}

/* Returns how many more timers than the baseline the table may hold before slices are overdue.
 * Timers that await a sweep count toward max_timers, so they get only half of the room that is left
 * under that cap. */
static size_t sweeps_allowance_locked(const struct core *core) {
    const size_t baseline = core->sweeps.baseline;
    const size_t allowance = TOLERATED_GARBAGE + baseline;
    const size_t most = core->timer_cap.most;
    const size_t room = most > baseline ? most - baseline : 0;
    return most != 0 && room / 2 < allowance ? room / 2 : allowance;
}

void sweep_queue_add(struct core *core, uint32_t index) {
    struct sweeps *sweeps = &core->sweeps;
    struct links *links = table_links(&core->table, index);
    if (links->awaits_sweep) {
        return;
    }
    links->awaits_sweep = true;
    mutex_lock(&sweeps->lock);
    const size_t held = table_used(&core->table);
    if (sweeps->first == NO_INDEX) {
        sweeps->baseline = held;
    } else if (links->children > sweeps->baseline) {
        sweeps->baseline = links->children;
    }
    const size_t limit = sweeps->baseline + sweeps_allowance_locked(core);
    const size_t excess = held > limit ? held - limit : 0;
    atomic_store_explicit(&sweeps->overdue, (uint32_t)((excess + SWEEP_SLICE - 1) / SWEEP_SLICE),
                          memory_order_relaxed);
    sweeps_append_locked(core, index);
    atomic_store(&sweeps->any, true);
    mutex_unlock(&sweeps->lock);
    waiters_offer_sweep(core, index);
}

void sweep_queue_remove(struct core *core, uint32_t index) {
    struct sweeps *sweeps = &core->sweeps;
    struct links *links = table_links(&core->table, index);
    if (links->awaits_sweep) {
        links->awaits_sweep = false;
        mutex_lock(&sweeps->lock);
        sweeps_remove_locked(core, index);
        atomic_store(&sweeps->any, sweeps->first != NO_INDEX);
        mutex_unlock(&sweeps->lock);
    }
}

void sweep_queue_rotate(struct core *core, uint32_t index) {
    if (table_links(&core->table, index)->awaits_sweep) {
        mutex_lock(&core->sweeps.lock);
        sweeps_remove_locked(core, index);
        sweeps_append_locked(core, index);
        mutex_unlock(&core->sweeps.lock);
    }
}

uint64_t sweep_queue_next(struct core *core) {
    struct sweeps *sweeps = &core->sweeps;
    mutex_lock(&sweeps->lock);
    const uint64_t id = sweeps->first != NO_INDEX ? table_id(&core->table, sweeps->last) : 0;
    mutex_unlock(&sweeps->lock);
    return id;
}

/* A group in the queue has not been freed, so neither have its ancestors, and they can be read.
 * Groups that do not match go to the back of the queue, so that a series of calls looks at each of
 * them at most twice. */
uint64_t sweep_queue_find_under(struct core *core, uint64_t ancestor) {
    const struct table *table = &core->table;
    mutex_lock(&core->sweeps.lock);
    const uint32_t newest = core->sweeps.first;
    uint32_t index = newest != NO_INDEX ? core->sweeps.last : NO_INDEX;
    while (index != NO_INDEX && !ancestry_includes(table, index, ancestor)) {
        sweeps_remove_locked(core, index);
        sweeps_append_locked(core, index);
        index = index != newest ? core->sweeps.last : NO_INDEX;
    }
    const uint64_t id = index != NO_INDEX ? table_id(table, index) : 0;
    mutex_unlock(&core->sweeps.lock);
    return id;
}

/* `overdue` is lowered before `handed_out`, so that the driver seldom counts a slice that has just
 * begun as still overdue. */
bool sweep_begin(struct core *core) {
    struct sweeps *sweeps = &core->sweeps;
    uint32_t overdue = atomic_load_explicit(&sweeps->overdue, memory_order_relaxed);
    while (overdue > 0 &&
           !atomic_compare_exchange_weak_explicit(&sweeps->overdue, &overdue, overdue - 1,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
    return atomic_fetch_sub(&sweeps->handed_out, 1) == 1 || overdue > 0;
}
