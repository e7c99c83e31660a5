/* Takes the place of platform/tuning.h, by coming first with the same guard. With these sizes a few
 * operations reach the wheel, compaction, trimming and each overflow path. */
#ifndef PLATFORM_TUNING_H
#define PLATFORM_TUNING_H

enum {
    MUTEX_SPINS = 1,
    IDLE_SPINS = 1,
    COLLECTING_SPINS = 1,
    LANE_ROOT_BITS = 0,
    STALE_JOBS_PER_TURN = 4,
    ARRIVALS_MOST = 4,

    CHUNK_BITS = 6,
    TABLE_CHUNKS = 2,
    BLOCK_SLOTS = 64,
    STACKED_INDICES = 4,
    SLOT_SPINS = 1,
    CALLBACK_BITS = 1,

    PAGE_BYTES = 512,
    SLAB_PAGES = 1,
    FIRST_SLAB_PAGES = 1,
    SPARE_PAGES = 1,
    SEGMENT_ENTRIES = 4,
    BATCH_ENTRIES = 4,
    INBOX_ENTRIES = 4,
    SMALL_HEAP = 2,
    WHEEL_DIGIT_BITS = 3,
    BUSY_SPINS = 1,

    COALESCING_TIMERS = 2,
    COALESCING_US = 1,

    LAST_STRETCH_US = 50,
    LAST_STRETCH_MOST_US = 100,

    LOCAL_SLOTS = 4,
    SEQUENCE_BLOCK = 4,

    PASS_BUDGET = 8,
    ENTRY_WORK_NS = 400,
    ENTRIES_PER_ASSIST = 2,
    TOLERATED_GARBAGE = 0,
    GARBAGE_PER_TIMER = 1,
    TOLERATED_JOB_PAGES = 0,
    JOB_BYTES_PER_TIMER = 0,
    SWEEP_SLICE = 2,
    TOLERATED_BYTES = 100, /* A recovery can leave a few timers two live entries each. */
    TRIM_DELAY_MS = 10,
    FEW_TIMERS = 3,
};

#endif
