/* The queue is compacted at once when dead hints outnumber live ones. Lesser waste, and the pages
 * of free slots, are dealt with a second later, by when a load that comes and goes has come back.
 */
#include "timer/upkeep.h"

#include "timer/service.h"

enum {
    SLICE_STEPS = 8, /* A step is about one segment's work. */
    ASSIST_SLICES = 8,
    TOLERATED = 4096,    /* Dead hints or idle slots that are never worth a round, */
    TOLERATED_SHARE = 8, /* and the share of the pending count that is not worth a late one. */
};
#define TRIM_DELAY TIME_S
/* Unless nudged, slices start this far apart, which leaves the processor to a waiting worker. */
#define SLICE_PACE (200 * TIME_US)

void upkeep_init(struct upkeep *upkeep) {
    upkeep->trim_at = TIME_NEVER;
}

static size_t dead_hints_locked(const struct queue *queue, uint64_t pending) {
    const size_t hints = queue->heap.count + queue->wheel.count;
    return hints > pending ? hints - pending : 0;
}

static bool is_crowded_locked(const tick_service *service, uint64_t pending) {
    return dead_hints_locked(&service->queue, pending) > TOLERATED + pending;
}

static void begin_locked(tick_service *service, int64_t now) {
    struct upkeep *upkeep = &service->upkeep;
    const uint64_t pending = service_pending(service);
    const size_t tolerated = TOLERATED + pending / TOLERATED_SHARE;
    const bool littered = dead_hints_locked(&service->queue, pending) > tolerated;
    upkeep->trimming = upkeep->trim_at <= now;
    if (upkeep->trimming) {
        upkeep->trim_at = TIME_NEVER;
    } else if (littered || table_idle(&service->table) > tolerated) {
        upkeep->trim_at = time_min(upkeep->trim_at, time_add(now, TRIM_DELAY));
    }
    if (upkeep->trimming ? littered : is_crowded_locked(service, pending)) {
        atomic_fetch_add_explicit(&upkeep->compactions, 1, memory_order_relaxed);
        upkeep->phase = UPKEEP_HEAP;
        upkeep->position = service->queue.heap.count;
    } else if (upkeep->trimming) {
        upkeep->phase = UPKEEP_TABLE;
        upkeep->position = 0;
    }
}

/* From the leaves up, where removing is cheap. A hint that moves meanwhile may be passed over. */
static void compact_heap_locked(struct upkeep *upkeep, struct queue *queue) {
    struct heap *heap = &queue->heap;
    for (uint32_t i = 0; i < SEGMENT_HINTS; i++) {
        upkeep->position = upkeep->position < heap->count ? upkeep->position : heap->count;
        if (upkeep->position == 0) {
            upkeep->phase = UPKEEP_WHEEL;
            upkeep->left = queue->wheel.buckets[0].hints.count;
            return;
        }
        const size_t position = upkeep->position - 1;
        if (position >= PREFETCH_AHEAD) {
            const struct hint *coming = &heap->hints[position - PREFETCH_AHEAD];
            slot_prefetch(table_slot(queue->table, hint_index(coming)));
        }
        struct hint hint = heap->hints[position];
        const enum verdict verdict = queue_inspect(queue, &hint, !upkeep->thorough);
        if (verdict == HINT_DEAD) {
            heap_remove(heap, position);
        } else if (verdict == HINT_REFILED) {
            heap_replace(heap, position, hint);
        } else {
            upkeep->position--;
        }
    }
}

/* Takes a bucket's first segment, and passes what is not dead to `keep`. Returns its size. */
static uint32_t sift_locked(struct queue *queue, uint32_t bucket, bool keep_early,
                            void (*keep)(struct queue *queue, const struct hint *hint)) {
    struct segment *segment = wheel_detach(&queue->wheel, bucket);
    if (segment == NULL) {
        return 0;
    }
    for (uint32_t i = segment->begin; i < segment->end; i++) {
        queue_prefetch(queue->table, segment->hints, i, segment->end);
        if (queue_inspect(queue, &segment->hints[i], keep_early) != HINT_DEAD) {
            keep(queue, &segment->hints[i]);
        }
    }
    const uint32_t count = segment_count(segment);
    segment_destroy(queue->memory, segment);
    return count;
}

/* Each bucket is rotated once: its live hints go to its end. */
static void compact_wheel_locked(tick_service *service) {
    struct upkeep *upkeep = &service->upkeep;
    struct queue *queue = &service->queue;
    while (upkeep->left == 0) {
        if (++upkeep->position == WHEEL_BUCKETS) {
            upkeep->thorough = is_crowded_locked(service, service_pending(service));
            upkeep->phase = upkeep->trimming ? UPKEEP_TABLE : UPKEEP_IDLE;
            upkeep->position = 0;
            return;
        }
        upkeep->left = queue->wheel.buckets[upkeep->position].hints.count;
    }
    const uint32_t count =
        sift_locked(queue, (uint32_t)upkeep->position, !upkeep->thorough, queue_add_locked);
    upkeep->left = count > 0 && count < upkeep->left ? upkeep->left - count : 0;
}

static void trim_locked(tick_service *service) {
    struct upkeep *upkeep = &service->upkeep;
    if (upkeep->position < table_size(&service->table) / CHUNK_SLOTS) {
        table_trim(&service->table, (uint32_t)upkeep->position++);
    } else {
        heap_trim(&service->queue.heap, &service->memory);
        upkeep->phase = UPKEEP_IDLE;
    }
}

static void slice_locked(tick_service *service) {
    struct upkeep *upkeep = &service->upkeep;
    for (uint32_t step = 0; step < SLICE_STEPS && upkeep->phase != UPKEEP_IDLE; step++) {
        if (upkeep->phase == UPKEEP_HEAP) {
            compact_heap_locked(upkeep, &service->queue);
        } else if (upkeep->phase == UPKEEP_WHEEL) {
            compact_wheel_locked(service);
        } else {
            trim_locked(service);
            return; /* System calls make this step a slice. */
        }
    }
}

void upkeep_step_locked(tick_service *service, int64_t now) {
    struct upkeep *upkeep = &service->upkeep;
    if (atomic_load(&upkeep->nudged)) {
        atomic_store(&upkeep->nudged, false);
        upkeep->must_look = true;
    }
    now = time_min(now, TIME_NEVER - 1); /* A manual clock can get there. */
    upkeep->resume_at = time_add(now, SLICE_PACE);
    if (upkeep->phase == UPKEEP_IDLE && (upkeep->must_look || upkeep->trim_at <= now)) {
        upkeep->must_look = false;
        begin_locked(service, now);
    }
    if (upkeep->phase != UPKEEP_IDLE) {
        slice_locked(service);
        /* Each time, since giving back a whole round's scattered pages would take milliseconds. */
        allocator_purge(&service->memory.allocator);
    }
}

int64_t upkeep_next_locked(const struct upkeep *upkeep) {
    if (atomic_load(&upkeep->nudged)) {
        return TIME_DAWN;
    }
    return upkeep->phase != UPKEEP_IDLE || upkeep->must_look ? upkeep->resume_at : upkeep->trim_at;
}

/* A poll must not find what was armed during it, so no other thread drains meanwhile. */
void upkeep_assist(tick_service *service) {
    const int64_t now = service_now(service);
    if (mutex_try_lock(&service->queue.lock)) {
        if (!atomic_load(&service->driving)) {
            queue_drain_locked(&service->queue);
        }
        for (uint32_t slice = 0; slice < ASSIST_SLICES; slice++) {
            upkeep_step_locked(service, now);
        }
        mutex_unlock(&service->queue.lock);
    }
}

void upkeep_flatten_locked(tick_service *service) {
    for (uint32_t bucket = 0; service->queue.wheel.count > 0; bucket++) {
        while (sift_locked(&service->queue, bucket, false, queue_add_to_heap_locked) > 0) {
        }
    }
}
