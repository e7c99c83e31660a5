/* Each list is compacted by going round it once. Segments are taken from the front, and their live
 * entries go to the end of the list, or to the part of the queue where they belong by now. */
#include "timer/queue/compaction.h"

typedef void (*entry_keeper)(struct queue *queue, const struct entry *entry);

/* Judges an entry as queue_inspect_locked does, but leaves the slots of closed blocks alone.
 * Reading one would take a page fault, which waits for any thread that is giving pages back. */
static enum entry_status garbage_inspect_locked(const struct queue *queue, struct entry *entry,
                                                bool keep_early) {
    if (!table_is_open(queue->table, entry_index(entry))) {
        queue->budget->spent++;
        return ENTRY_STALE;
    }
    return queue_inspect_locked(queue, entry, keep_early);
}

static void keep_sorted_locked(struct queue *queue, const struct entry *entry) {
    if (!list_push(&queue->sorted[0], queue->pages, entry)) {
        queue_add_to_heap_locked(queue, entry);
    }
}

static void keep_deferred_locked(struct queue *queue, const struct entry *entry) {
    queue_defer_locked(queue, entry, TIME_NEVER);
}

/* Drops the segment's stale entries and frees the segment. Entries that have been requeued are
 * passed to `keep_moved`, and the others to `keep`. Returns how many entries the segment had. */
static size_t segment_filter_locked(struct queue *queue, struct segment *segment, bool keep_early,
                                    entry_keeper keep, entry_keeper keep_moved) {
    for (uint32_t i = segment->begin; i < segment->end; i++) {
        table_prefetch(queue->table, segment->entries, i, segment->end);
        struct entry *entry = &segment->entries[i];
        const enum entry_status status = garbage_inspect_locked(queue, entry, keep_early);
        if (status != ENTRY_STALE) {
            (status == ENTRY_REQUEUED ? keep_moved : keep)(queue, entry);
        }
    }
    const size_t count = segment_count(segment);
    page_give(queue->pages, &segment->page);
    return count;
}

static void list_step_locked(struct compaction *compaction, struct queue *queue,
                             struct segment *segment, entry_keeper keep, entry_keeper keep_moved) {
    const size_t count =
        segment != NULL
            ? segment_filter_locked(queue, segment, !compaction->thorough, keep, keep_moved)
            : compaction->left;
    compaction->left -= count < compaction->left ? count : compaction->left;
}

/* Compacts the heap from the leaves up, because removing a leaf is cheap. An entry that moves
 * within the heap meanwhile may be missed in this round. */
static void heap_step_locked(struct compaction *compaction, struct queue *queue) {
    struct heap *heap = &queue->heap;
    if (compaction->left > heap->count) {
        compaction->left = heap->count;
        return;
    }
    const size_t position = compaction->left - 1;
    if (position >= PREFETCH_AHEAD) {
        const struct entry *coming = heap_at(heap, position - PREFETCH_AHEAD);
        prefetch_to_write(table_slot(queue->table, entry_index(coming)));
    }
    struct entry entry = *heap_at(heap, position);
    const enum entry_status status = garbage_inspect_locked(queue, &entry, !compaction->thorough);
    if (status == ENTRY_STALE) {
        heap_remove(heap, queue->pages, position);
    } else if (status == ENTRY_REQUEUED) {
        heap_replace(heap, position, entry);
    } else {
        compaction->left--;
    }
}

static void part_step_locked(struct compaction *compaction, struct queue *queue) {
    if (compaction->part == PART_HEAP) {
        heap_step_locked(compaction, queue);
    } else if (compaction->part == PART_SORTED) {
        list_step_locked(compaction, queue, list_detach(&queue->sorted[1]), keep_sorted_locked,
                         queue_add_locked);
    } else if (compaction->part == PART_DEFERRED) {
        list_step_locked(compaction, queue, list_detach(&queue->deferred), keep_deferred_locked,
                         keep_deferred_locked);
    } else {
        list_step_locked(compaction, queue, wheel_detach(&queue->wheel, compaction->bucket),
                         queue_add_locked, queue_add_locked);
    }
}

/* Moves on to the next part of the queue, or to the wheel's next bucket. */
static void part_next_locked(struct compaction *compaction, struct queue *queue) {
    if (compaction->part == PART_SORTED) {
        list_splice(&queue->sorted[0], &queue->sorted[1]);
        list_splice(&queue->sorted[1], &queue->sorted[0]);
    }
    if (compaction->part == PART_WHEEL) {
        compaction->bucket++;
    } else {
        compaction->part++;
    }
    if (compaction->part == PART_HEAP) {
        compaction->left = queue->heap.count;
    } else if (compaction->part == PART_SORTED) {
        compaction->left = queue->sorted[1].count;
    } else if (compaction->part == PART_DEFERRED) {
        compaction->left = queue->deferred.count;
    } else if ((compaction->bucket = wheel_next_bucket(&queue->wheel, compaction->bucket)) <
               WHEEL_BUCKETS) {
        compaction->left = queue->wheel.buckets[compaction->bucket].entries.count;
    } else {
        compaction->part = PARTS;
    }
}

/* Entries that are being sorted cannot be removed, so a bucket that is being opened is finished
 * first. */
bool compaction_run_locked(struct compaction *compaction, struct queue *queue) {
    while (compaction->part != PARTS && budget_remains(queue->budget)) {
        if (compaction->part == PART_OPENING && queue->opening_from != TIME_NEVER) {
            queue_open_step_locked(queue);
        } else if (compaction->left > 0) {
            part_step_locked(compaction, queue);
        } else {
            part_next_locked(compaction, queue);
        }
    }
    return compaction->part == PARTS;
}

bool compaction_flatten_locked(struct queue *queue) {
    for (uint32_t bucket = 0; queue->wheel.count > 0 && budget_remains(queue->budget);) {
        bucket = wheel_next_bucket(&queue->wheel, bucket);
        segment_filter_locked(queue, wheel_detach(&queue->wheel, bucket), false,
                              queue_add_to_heap_locked, queue_add_to_heap_locked);
    }
    return queue->wheel.count == 0;
}
