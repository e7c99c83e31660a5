/* A waiter joins the list of waiters first, and only then looks for releases to run. So if a group
 * ends at any moment, either that look finds the group, or the group's end wakes the waiter to look
 * again. */
#include "timer/ops/wait.h"

#include "timer/group/release.h"
#include "timer/group/sweep.h"
#include "timer/ops/timers.h"

struct wait_call {
    struct core *core;
    struct waiter waiter;
    int64_t timeout;
    bool is_met;
};

bool wait_is_for_itself(const struct core *core, uint64_t id) {
    const struct table *table = &core->table;
    for (const struct frame *frame = frame_find(frame_innermost, core); frame != NULL;
         frame = frame_find(frame->outer, core)) {
        const uint32_t index = id_index(frame->id);
        if (frame->id == id || (frame->id != 0 && slot_has(table_slot(table, index), SLOT_LINKED) &&
                                ancestry_includes(table, index, id))) {
            return true;
        }
    }
    return false;
}

/* If the timer `id` has ended, runs the releases of its descendants and then its own release, as
 * far as they are ready to run. */
static void releases_run(struct core *core, uint64_t id) {
    struct change change = change_begin(core);
    if (change_lock(&change, id, LOCK_TO_KEEP)) {
        if (change_is_doomed(&change)) {
            change_end_doomed(&change);
        }
        sweep_and_complete(&change);
    }
    change_leave(&change);
}

/* Sweeps the ended groups that descend from `group`. Such groups may keep ending, so the number of
 * slots in use bounds the loop. */
static void releases_run_under(struct core *core, uint64_t group) {
    uint64_t ended = 0;
    for (size_t left = table_used(&core->table);
         left > 0 && core_check(core) == 0 && (ended = sweep_queue_find_under(core, group)) != 0;
         left--) {
        releases_run(core, ended);
    }
}

static void wait_run(void *context) {
    struct wait_call *wait = context;
    struct waiter *waiter = &wait->waiter;
    const int64_t limit = time_limit(wait->timeout);
    do {
        if (waiter->goal != GOAL_RETURNED) {
            releases_run(wait->core, waiter->id);
        }
        if (waiter->goal == GOAL_CHILDLESS) {
            releases_run_under(wait->core, waiter->id);
        }
    } while (core_check(wait->core) == 0 && waiter_park(waiter, limit));
}

/* Ends a wait, and also runs if a release has ended the thread. A release may have forked too, and
 * the child must touch no lock. */
static void wait_end(void *context) {
    struct wait_call *wait = context;
    struct core *core = wait->core;
    wait->is_met = core_check(core) != 0 || waiters_remove(core, &wait->waiter);
    if (wait->is_met) {
        handover(core, HANDOVER_TIMER_CANCELLED, wait->waiter.id);
    }
    atomic_fetch_sub(&core->active_calls, 1);
}

int wait_is_over(const struct change *change, uint64_t id) {
    handover(change->core, HANDOVER_TIMER_CANCELLED, id);
    change_leave(change);
    return 0;
}

/* Returns whether the locked timer meets the goal, or will meet it once change_complete has run its
 * release. */
static bool goal_is_at_hand(const struct change *change, enum goal goal) {
    if (goal == GOAL_CHILDLESS) {
        return !change_has_children(change);
    }
    return !change_is(change, SLOT_RUNNING) &&
           (goal == GOAL_RETURNED ||
            (change_is(change, SLOT_ENDED) && !change_has_children(change)));
}

int wait_for_goal(struct change *change, enum goal goal, bool ignores_resets, int64_t timeout) {
    struct core *core = change->core;
    const uint64_t id = slot_locked_id(&change->locked);
    if (goal == GOAL_RETURNED ? frame_is_running(core, id) : wait_is_for_itself(core, id)) {
        change_unlock(change);
        change_leave(change);
        return -EDEADLK;
    }
    if (goal_is_at_hand(change, goal)) {
        change_complete(change);
        return wait_is_over(change, id);
    }
    struct wait_call wait = {
        core, {.goal = goal, .ignores_resets = ignores_resets}, timeout, false};
    waiters_add(core, &wait.waiter, &change->locked);
    atomic_fetch_add_explicit(&core->active_calls, 1, memory_order_relaxed);
    change_unlock(change);
    change_leave(change);
    thread_guard(wait_run, wait_end, &wait);
    wait_end(&wait);
    return wait.is_met ? 0 : -ETIMEDOUT;
}

int timer_wait(struct core *core, uint64_t id, int64_t timeout) {
    struct change change = change_begin(core);
    return change_lock(&change, id, LOCK_TO_KEEP)
               ? wait_for_goal(&change, GOAL_FREED, false, timeout)
               : wait_is_over(&change, id);
}

int timer_group_wait(struct core *core, uint64_t id, int64_t timeout) {
    struct change change = change_begin(core);
    if (!change_lock(&change, id, LOCK_TO_KEEP)) {
        return wait_is_over(&change, id);
    }
    if (!change_is_group(&change) && !change_is(&change, SLOT_ENDED) &&
        !change_is_doomed(&change)) {
        change_unlock(&change);
        change_leave(&change);
        return -EINVAL;
    }
    return wait_for_goal(&change, GOAL_CHILDLESS, false, timeout);
}
