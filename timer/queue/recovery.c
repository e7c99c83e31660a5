/* Rebuilds a queue that has lost entries. The queue's pages are freed first, and then the slots are
 * read to make new entries. */
#include "timer/queue/recovery.h"

/* Recovery begins once the first lost entry is due, and every entry before it has left the
 * queue. */
static bool recovery_is_due_locked(const struct queue *queue) {
    const struct entry first = queue_bound_locked(queue);
    return queue->lost.deadline <= queue->now && !entry_before(&first, &queue->lost);
}

static void recovery_begin_locked(struct queue *queue) {
    struct recovery *recovery = &queue->recovery;
    *recovery = (struct recovery){.active = true, .index = NO_INDEX};
    wheel_empty(&queue->wheel, &recovery->discarded);
    sorter_empty(&queue->sorter, &recovery->discarded);
    list_splice(&recovery->discarded, &queue->cascade);
    list_splice(&recovery->discarded, &queue->sorted[0]);
    list_splice(&recovery->discarded, &queue->sorted[1]);
    queue->opening_from = TIME_NEVER;
}

/* Frees one more piece of the old queue. The heap may have taken new entries since the recovery
 * began, so the entries that it drops here count as lost too. */
static void recovery_free_step_locked(struct queue *queue) {
    struct recovery *recovery = &queue->recovery;
    if (recovery->discarded.first != NULL) {
        page_give(queue->pages, &list_detach(&recovery->discarded)->page);
    } else if (queue->heap.count > 0) {
        const struct entry shed = heap_shed(&queue->heap, queue->pages, 1);
        queue->lost = entry_before(&shed, &queue->lost) ? shed : queue->lost;
    } else {
        recovery->from = queue->lost;
        queue->lost = (struct entry){.deadline = TIME_NEVER};
        recovery->index = table_next(queue->table, 0);
        recovery->active = recovery->index != NO_INDEX;
    }
}

static void recovery_read_step_locked(struct queue *queue) {
    struct recovery *recovery = &queue->recovery;
    struct entry entry;
    if (slot_recover(table_slot(queue->table, recovery->index), recovery->index, queue->id,
                     &recovery->from, &entry)) {
        queue_add_locked(queue, &entry);
    }
    recovery->index = table_next(queue->table, recovery->index + 1);
    recovery->active = recovery->index != NO_INDEX;
}

bool recovery_run_locked(struct queue *queue) {
    if (!queue->recovery.active && recovery_is_due_locked(queue)) {
        recovery_begin_locked(queue);
    }
    const bool was_active = queue->recovery.active;
    for (; queue->recovery.active && budget_remains(queue->budget); queue->budget->spent++) {
        if (queue->recovery.index == NO_INDEX) {
            recovery_free_step_locked(queue);
        } else {
            recovery_read_step_locked(queue);
        }
    }
    return was_active && !queue->recovery.active;
}
