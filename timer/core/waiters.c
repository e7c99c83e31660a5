/* There are no more waiters than threads, so one list is enough. Each waiter parks on a word of its
 * own, so waking one waiter does not wake the others. */
#include "timer/core/waiters.h"

static struct waiter *waiter_at(struct ring *link) {
    return CONTAINER_OF(link, struct waiter, link);
}

void waiters_add(struct core *core, struct waiter *waiter, struct locked_slot *locked) {
    struct waiters *waiters = &core->waiters;
    waiter->id = slot_locked_id(locked);
    lineage_read(&waiter->lineage, &core->table, locked);
    atomic_store_explicit(&waiter->state, WAITER_WAITING, memory_order_relaxed);
    slot_mark(locked, SLOT_AWAITED);
    mutex_lock(&waiters->lock);
    ring_append(&waiters->all, &waiter->link);
    atomic_fetch_add(&waiters->count, 1);
    mutex_unlock(&waiters->lock);
}

static void waiter_unlist_locked(struct waiters *waiters, struct waiter *waiter,
                                 enum waiter_state state) {
    ring_remove(&waiter->link);
    atomic_fetch_sub_explicit(&waiters->count, 1, memory_order_relaxed);
    /* The state is stored last, since the waiter may return as soon as it sees the store. */
    atomic_store(&waiter->state, state);
}

bool waiters_remove(struct core *core, struct waiter *waiter) {
    if (waiter_is_listed(waiter)) {
        mutex_lock(&core->waiters.lock);
        if (waiter_is_listed(waiter)) {
            waiter_unlist_locked(&core->waiters, waiter, WAITER_NEW);
        }
        mutex_unlock(&core->waiters.lock);
    }
    return atomic_load(&waiter->state) == WAITER_MET;
}

bool waiter_park(struct waiter *waiter, int64_t limit) {
    while (atomic_load_explicit(&waiter->state, memory_order_relaxed) == WAITER_WAITING &&
           park_wait(&waiter->state, WAITER_WAITING, limit)) {
    }
    return clock_monotonic(NULL) < limit &&
           atomic_compare_exchange_strong(&waiter->state, &(uint32_t){WAITER_HAS_SWEEP},
                                          WAITER_WAITING);
}

bool waiters_meet(struct core *core, uint64_t id, enum goal goal) {
    struct waiters *waiters = &core->waiters;
    bool any_left = false;
    mutex_lock(&waiters->lock);
    for (struct ring *link = waiters->all.next; link != &waiters->all;) {
        struct waiter *waiter = waiter_at(link);
        link = link->next;
        if (waiter->id == id && (goal == GOAL_FREED || goal == waiter->goal)) {
            waiter_unlist_locked(waiters, waiter, WAITER_MET);
            park_wake_one(&waiter->state);
        } else if (waiter->id == id) {
            waiter->ignores_resets = waiter->ignores_resets && goal != GOAL_RETURNED;
            any_left = true;
        }
    }
    mutex_unlock(&waiters->lock);
    return any_left;
}

/* A group that ends just as a waiter is listed cannot be missed:
 *
 *  waiter                            the thread that ends a group
 *  raise `count`                     lock the group, and put it in the sweep queue
 *  look at ancestors and the queue   load `count`         At least one side sees the other. */
void waiters_offer_sweep(struct core *core, uint32_t group) {
    struct waiters *waiters = &core->waiters;
    if (atomic_load(&waiters->count) == 0) {
        return;
    }
    mutex_lock(&waiters->lock);
    for (struct ring *link = waiters->all.next; link != &waiters->all; link = link->next) {
        struct waiter *waiter = waiter_at(link);
        if (lineage_has(&waiter->lineage, group) ||
            ancestry_includes(&core->table, group, waiter->id)) {
            atomic_store(&waiter->state, WAITER_HAS_SWEEP);
            park_wake_one(&waiter->state);
        }
    }
    mutex_unlock(&waiters->lock);
}

bool waiters_ignore_resets(struct core *core, uint64_t id) {
    struct waiters *waiters = &core->waiters;
    bool ignores = false;
    mutex_lock(&waiters->lock);
    for (struct ring *link = waiters->all.next; link != &waiters->all; link = link->next) {
        ignores = ignores || (waiter_at(link)->id == id && waiter_at(link)->ignores_resets);
    }
    mutex_unlock(&waiters->lock);
    return ignores;
}
