/* Each queue says on its own clock when it next needs a pass, and that time is converted to the
 * service's clock. */
#include "timer/dispatch/next.h"

#include "timer/core/maintenance.h"
#include "timer/dispatch/dispatch.h"
#include "timer/group/sweep_queue.h"

#define STALL_RETRY TIME_MS

/* Returns `wanted`. If the last pass stalled on the work that `bit` stands for in
 * dispatcher.stalled, returns a time at least STALL_RETRY from now instead. */
static int64_t stall_apply(const struct core *core, uint32_t bit, struct instant at,
                           int64_t wanted) {
    return core->dispatcher.stalled & bit ? time_max(wanted, time_add(at.now, STALL_RETRY))
                                          : wanted;
}

static void queue_refine_locked(struct queue *queue, enum precision precision) {
    if (precision == PRECISION_EXACT && compaction_flatten_locked(queue)) {
        queue_first_locked(queue, TIME_NEVER);
    } else if (precision != PRECISION_AS_QUEUED) {
        queue_prune_locked(queue);
    }
}

int64_t next_pass_locked(struct core *core, struct instant at, enum precision precision) {
    int64_t next = core->queues.gathering != 0 ? at.now : maintenance_next_locked(core);
    if (sweep_is_wanted(core)) {
        next = time_min(next, stall_apply(core, STALLED_SWEEPS, at, at.now));
    }
    FOR_EACH_QUEUE(queue, &core->queues) {
        queue_refine_locked(queue, precision);
        const int64_t own = due_has_leftovers(core, queue) ? TIME_MIN : queue_next_locked(queue);
        const int64_t wanted = instant_wake_at(at, queue->base, own);
        next = time_min(next, stall_apply(core, 1U << queue->id, at, wanted));
    }
    return next;
}

/* `until` limits how far ahead buckets are opened. The wall clock's queue has no buckets, so it
 * needs no limit. */
static int64_t next_deadline_locked(struct core *core, int64_t until) {
    const struct instant at = core_instant(core);
    int64_t first = TIME_NEVER;
    queues_gather_locked(&core->queues, ALL_QUEUES, at);
    FOR_EACH_QUEUE(queue, &core->queues) {
        const int64_t own =
            queue_first_locked(queue, base_can_step(queue->base) ? TIME_NEVER : until);
        first = time_min(first, instant_estimate(at, queue->base, own));
    }
    return first;
}

int64_t next_deadline_until(struct core *core, int64_t until) {
    queues_lock(&core->queues, WORK_UNLIMITED);
    const int64_t first = next_deadline_locked(core, until);
    queues_unlock(&core->queues);
    return first;
}

/* The queues do not show timers that are handed out, running or lost, nor which timers have ended
 * with their group. So the answer is known only when there are no such timers. */
bool next_deadline_from_queues(struct core *core, const _Atomic bool *is_driving,
                               int64_t *deadline) {
    queues_lock_last(&core->queues, WORK_UNLIMITED);
    bool is_known = !atomic_load(is_driving) && executor_is_idle(&core->executor) &&
                    !atomic_load(&core->sweeps.any);
    *deadline = is_known ? next_deadline_locked(core, TIME_NEVER) : TIME_NEVER;
    FOR_EACH_QUEUE(queue, &core->queues) {
        is_known =
            is_known && !due_has_leftovers(core, queue) && queue->lost.deadline == TIME_NEVER;
    }
    queues_unlock(&core->queues);
    return is_known;
}
