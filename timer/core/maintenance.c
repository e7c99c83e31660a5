/* Each kind of waste has a level at which the driver deals with it, and a higher level at which the
 * threads that make the waste must assist. An assist clears several times what the thread has made
 * since its last assist.
 *
 *   waste               the driver clears it                a thread assists
 *   a full inbox        at each pass                        if the inbox is its own
 *   stale entries       past the entry limit, at once       past one and a half times that limit
 *   pages of jobs       at each trim                        past the limit in jobs_waste_pages
 *   free memory         past tolerated_bytes, later         past eight times that, at once */
#include "timer/core/maintenance.h"

#include "timer/thread/frame.h"

enum {
    TOLERATED_BYTES_PER_TIMER = 8,
    ASSIST_TRIM_FACTOR = 8,
    /* A trim gives back at least this many bytes for one entry of a budget, since a slot may have
     * to be both marked and closed. */
    TRIMMED_PER_WORK = sizeof(struct slot) / 2,
    SLAB_WORK = PASS_BUDGET / 4, /* Returning a slab costs this much of a budget. */
};
/* The driver starts its slices of maintenance this far apart, which leaves the processor to a
 * waiting worker in between. */
#define SLICE_PACE (200 * TIME_US)

void maintenance_init(struct maintenance *maintenance) {
    atomic_init(&maintenance->trim_at, TIME_NEVER);
}

/* ---- Measures ---- */

/* Returns whether a thread must begin a compaction, or help with the one that is in progress. */
static bool compaction_needs_assist(const struct core *core, size_t entries) {
    const size_t limit = maintenance_entry_limit(core);
    const bool compacting =
        atomic_load_explicit(&core->maintenance.compacting, memory_order_relaxed);
    return entries > (compacting ? limit * 3 / 2 : limit);
}

static size_t garbage_bytes(const struct core *core, size_t entries) {
    const size_t timers = table_used(&core->table);
    return entries > timers ? (entries - timers) * sizeof(struct entry) : 0;
}

static size_t closable_bytes(const struct core *core) {
    return table_closable(&core->table) * sizeof(struct slot);
}

static size_t free_bytes(const struct core *core) {
    return closable_bytes(core) + pages_surplus(&core->pages, table_used(&core->table));
}

/* Returns whether jobs hold many more pages than the live ones need. Stale jobs hold pages, and one
 * live job is enough to hold a whole page. The backlog includes stale items, so the number of live
 * items is taken to be at most the number of timers. */
static bool jobs_waste_pages(const struct core *core) {
    const size_t items = executor_items_waiting(&core->executor);
    const size_t timers = table_used(&core->table);
    const uint64_t live = items < timers ? items : timers;
    const uint64_t needed = live * JOB_BYTES_PER_TIMER / PAGE_BYTES;
    return arena_pages_left(&core->pages) > TOLERATED_JOB_PAGES + needed;
}

/* Returns the free bytes that another purge might let go back to the system. A trim packs the
 * waiting jobs together. Once half of those jobs have run, the rest may each be holding a slab, and
 * are worth packing again. */
static size_t pinned_bytes(const struct core *core) {
    const size_t items = executor_items_waiting(&core->executor);
    const size_t packed =
        atomic_load_explicit(&core->maintenance.backlog_at_trim, memory_order_relaxed);
    return items > 0 && items <= packed / 2 ? pages_scattered(&core->pages) : 0;
}

static size_t tolerated_bytes(const struct core *core) {
    return TOLERATED_BYTES + TOLERATED_BYTES_PER_TIMER * table_used(&core->table);
}

/* Returns the bytes that a trim might give back, if the queues hold this many entries. */
static size_t wasted_bytes(const struct core *core, size_t entries) {
    return garbage_bytes(core, entries) + free_bytes(core) + pinned_bytes(core);
}

static bool trim_is_unplanned(const struct core *core, size_t entries) {
    return atomic_load_explicit(&core->maintenance.trim_at, memory_order_relaxed) == TIME_NEVER &&
           !atomic_load_explicit(&core->maintenance.trimming, memory_order_relaxed) &&
           wasted_bytes(core, entries) > tolerated_bytes(core);
}

/* ---- Slices ---- */

static void compaction_begin_locked(struct maintenance *maintenance) {
    if (!atomic_load_explicit(&maintenance->compacting, memory_order_relaxed)) {
        atomic_store_explicit(&maintenance->compacting, true, memory_order_relaxed);
        atomic_fetch_add_explicit(&maintenance->compactions, 1, memory_order_relaxed);
    }
}

static void maintenance_plan_locked(struct core *core, int64_t now) {
    struct maintenance *maintenance = &core->maintenance;
    const size_t entries = queues_count_locked(&core->queues);
    if (entries > maintenance_entry_limit(core)) {
        compaction_begin_locked(maintenance);
    }
    /* A manual clock can reach TIME_NEVER, which `trim_at` uses to mean that no trim is planned. */
    now = time_min(now, TIME_NEVER - 1);
    if (atomic_load_explicit(&maintenance->trim_at, memory_order_relaxed) <= now) {
        maintenance->trim_left = (int64_t)(wasted_bytes(core, entries) / TRIMMED_PER_WORK);
        atomic_store_explicit(&maintenance->trimming, true, memory_order_relaxed);
        atomic_store_explicit(&maintenance->trim_at, TIME_NEVER, memory_order_relaxed);
        atomic_store_explicit(&maintenance->backlog_at_trim,
                              executor_items_waiting(&core->executor), memory_order_relaxed);
        executor_begin_purge(&core->executor);
        if (garbage_bytes(core, entries) > tolerated_bytes(core) / 2) {
            maintenance->thorough = true;
            compaction_begin_locked(maintenance);
        }
    } else if (trim_is_unplanned(core, entries)) {
        atomic_store_explicit(&maintenance->trim_at, time_add(now, TRIM_DELAY_MS * TIME_MS),
                              memory_order_relaxed);
    }
}

/* Goes on with the compaction, if one is in progress. If a round leaves too many entries, the next
 * round is thorough. */
static void compaction_slice_locked(struct core *core) {
    struct maintenance *maintenance = &core->maintenance;
    if (atomic_load_explicit(&maintenance->compacting, memory_order_relaxed) &&
        queues_compact_locked(&core->queues, maintenance->thorough)) {
        maintenance->thorough = queues_count_locked(&core->queues) > maintenance_entry_limit(core);
        atomic_store_explicit(&maintenance->compacting, false, memory_order_relaxed);
    }
}

/* Returns the number of timers that a trim keeps pages for. A returned slot counts as one, which
 * leaves room for the stack that it is on. */
static size_t timers_kept_for(const struct core *core) {
    return table_used(&core->table) + table_returned(&core->table);
}

/* Gives free pages back, and returns what is left of the budget. That takes system calls, so the
 * caller must not hold the queues' lock. A steady load keeps freeing a few slabs and a few blocks,
 * so the kind of which there is more goes first. */
static int64_t trim_slice(struct core *core, int64_t budget) {
    if (budget > 0 && closable_bytes(core) >= pages_surplus(&core->pages, timers_kept_for(core))) {
        budget -= (int64_t)table_trim(&core->table, (size_t)budget);
    }
    while (budget > 0 && pages_trim(&core->pages, timers_kept_for(core))) {
        budget -= SLAB_WORK + 1;
    }
    return budget;
}

/* ---- The driver ---- */

/* Returns the part of `budget` that can be spent before the next deadline. That is at least a
 * segment's worth, so that maintenance ends however close together the deadlines are. */
static int64_t spare_budget_locked(const struct core *core, struct instant at, int64_t budget) {
    int64_t next = TIME_NEVER;
    FOR_EACH_QUEUE(queue, &core->queues) {
        const int64_t own = queue_bound_locked(queue).deadline;
        next = time_min(next, instant_estimate(at, queue->base, own));
    }
    const int64_t spare = (int64_t)(time_between(at.now, next) / ENTRY_WORK_NS);
    return time_min(budget, time_max(spare, SEGMENT_ENTRIES));
}

/* Purges and trims, and returns what is left of the budget. A load may free memory as fast as a
 * trim gives it back, so a trim's work is limited in proportion to the waste that it began with. */
static int64_t trim_run(struct core *core, int64_t now, int64_t budget) {
    struct maintenance *maintenance = &core->maintenance;
    budget -= (int64_t)executor_purge(&core->executor, (size_t)budget);
    const int64_t left = trim_slice(core, budget);
    queues_lock(&core->queues, 0);
    maintenance->trim_left -= budget - left;
    const bool has_more = maintenance->trim_left > 0 && free_bytes(core) > TOLERATED_BYTES / 8;
    atomic_store_explicit(&maintenance->trimming, has_more || executor_is_purging(&core->executor),
                          memory_order_relaxed);
    /* No thread plans a trim while one is in progress, so the next trim is planned here. */
    maintenance_plan_locked(core, now);
    queues_unlock(&core->queues);
    return left;
}

int64_t maintenance_run(struct core *core, struct instant at, int64_t budget) {
    struct maintenance *maintenance = &core->maintenance;
    struct queues *queues = &core->queues;
    slack_expire(&core->slack, at.now);
    queues_lock(queues, budget);
    FOR_EACH_QUEUE(queue, queues) {
        queue_prepare_locked(queue, at.on[queue->base]);
    }
    maintenance_plan_locked(core, at.now);
    maintenance->resume_at = time_add(at.now, SLICE_PACE);
    if (!maintenance_is_under_way(maintenance)) {
        return queues_unlock(queues);
    }
    budget = queues_budget_locked(queues);
    const int64_t spare = spare_budget_locked(core, at, time_max(budget, 0));
    queues_grant_locked(queues, spare);
    compaction_slice_locked(core);
    int64_t left = queues_unlock(queues);
    if (left > 0 && atomic_load_explicit(&maintenance->trimming, memory_order_relaxed)) {
        left = trim_run(core, at.now, left);
    }
    return budget - (spare - left);
}

/* A driver with no thread is not woken to go on with a compaction. The host is asked for a poll
 * only for a trim, when much memory is at stake. */
int64_t maintenance_next_locked(const struct core *core) {
    const struct maintenance *maintenance = &core->maintenance;
    const bool resumes = atomic_load_explicit(&maintenance->trimming, memory_order_relaxed) ||
                         (atomic_load_explicit(&maintenance->compacting, memory_order_relaxed) &&
                          core->driver.has_tick_thread);
    return time_min(resumes ? maintenance->resume_at
                            : atomic_load_explicit(&maintenance->trim_at, memory_order_relaxed),
                    atomic_load(&core->slack.expiry));
}

/* ---- Assists ---- */

/* Empties the thread's inbox, and compacts if the queues hold too much garbage. The lock is offered
 * to the driver after each segment's worth of compaction, so that a deadline waits for no more.
 *
 * The new entries may make a bucket so big that it must be opened sooner than the driver had
 * planned, so the driver may have to be woken. */
static void assist_with_queues(struct core *core, struct local *local, bool is_last) {
    struct queues *queues = &core->queues;
    const struct instant at = core_instant(core);
    queues_lock_last(queues, PASS_BUDGET);
    queues_empty_inbox_locked(queues, &local->inbox, at);
    if (is_last) {
        inbox_close_locked(&local->inbox, &queues->inboxes);
    }
    maintenance_plan_locked(core, at.now);
    int64_t budget = queues_budget_locked(queues);
    while (budget > 0 && compaction_needs_assist(core, queues_count_locked(queues))) {
        const int64_t step = time_min(budget, SEGMENT_ENTRIES);
        queues_unlock(queues);
        queues_lock_last(queues, step);
        maintenance_plan_locked(core, at.now);
        compaction_slice_locked(core);
        budget -= time_max(step - queues_budget_locked(queues), 1);
    }
    int64_t next = maintenance_next_locked(core);
    FOR_EACH_QUEUE(queue, queues) {
        next = time_min(next, instant_estimate(at, queue->base, queue->wheel.open_at));
    }
    queues_unlock(queues);
    next = time_max(next, at.now);
    /* The load is relaxed, because the driver makes its plan under the queues' lock, either before
     * this thread held that lock or after. */
    const int64_t wake_at = atomic_load_explicit(&core->wake_at, memory_order_relaxed);
    if (time_add(next, core->driver.patience) < wake_at && core_is_running(core) &&
        (local->sequence != 0 || !core->driver.only_armers_wake)) {
        core_wake_by(core, next);
    }
}

/* Purges and trims if the waste calls for it. A thread inside a callback does not trim: the driver
 * is evidently at work, and can give the memory back later. */
static void assist_with_pool_and_memory(struct core *core) {
    if (jobs_waste_pages(core)) {
        executor_begin_purge(&core->executor);
    }
    executor_purge(&core->executor, PASS_BUDGET);
    const struct frame *frame = frame_find(frame_innermost, core);
    if (free_bytes(core) > ASSIST_TRIM_FACTOR * tolerated_bytes(core) &&
        (frame == NULL || !frame->is_firing)) {
        trim_slice(core, PASS_BUDGET);
    }
}

void maintenance_assist(struct core *core, struct local *local) {
    local->entries_made = 0;
    const size_t entries = queues_count(&core->queues);
    if (inbox_count(&local->inbox) > INBOX_ENTRIES - ENTRIES_PER_ASSIST ||
        compaction_needs_assist(core, entries) || trim_is_unplanned(core, entries)) {
        assist_with_queues(core, local, false);
    }
    assist_with_pool_and_memory(core);
}

void maintenance_assist_last(struct core *core, struct local *local) {
    assist_with_queues(core, local, true);
    assist_with_pool_and_memory(core);
}

void maintenance_notice(struct core *core) {
    if (core_is_running(core) && trim_is_unplanned(core, queues_count(&core->queues))) {
        core_wake_by(core, core_now(core));
    }
}
