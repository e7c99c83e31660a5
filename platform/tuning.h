/* The sizes and limits of every layer. The interleaving tests replace this header with one in which
 * a handful of timers fill every structure. */
#ifndef PLATFORM_TUNING_H
#define PLATFORM_TUNING_H

enum {
    MUTEX_SPINS = 32,       /* Tries at a mutex before parking. */
    IDLE_SPINS = 128,       /* Pauses of a worker that has run out of jobs, before it parks, */
    COLLECTING_SPINS = 512, /* and more before it takes what was sent meanwhile. */
    LANE_ROOT_BITS = 8,     /* The table of busy lanes has 2^this trees. */
    ARRIVALS_MOST = 1024,   /* Jobs that may wait in the pool's MPSC queue. */

    /* The slot table. */
    CHUNK_BITS = 13,        /* It grows by 2^this slots, */
    TABLE_CHUNKS = 1 << 14, /* up to 134 million, */
    BLOCK_SLOTS = 128,      /* and gives them back to the system a page at a time. */
    CALLBACK_BITS = 10,     /* Of a callback's number. */

    /* The queues. */
    PAGE_BYTES = 4096,
    SLAB_PAGES = 32,       /* Taken from the allocator together, */
    FIRST_SLAB_PAGES = 8,  /* after the first few. */
    SPARE_PAGES = 7,       /* Reserved beyond the timers' own. */
    SEGMENT_ENTRIES = 200, /* On one page. A multiple of the heap's arity. */
    BATCH_ENTRIES = 192,   /* Handed out together. With its job, it fits a page. */
    INBOX_ENTRIES = 512,
    SMALL_HEAP = 2048, /* A queue uses its wheel once it holds this many. */
    WHEEL_DIGIT_BITS = 6,
    BUSY_SPINS = 32, /* Outlasts the slot lock of a thread that is not preempted. */

    /* A pass that hands out so many timers, and finds more due, is followed by a pause. */
    COALESCING_TIMERS = 64,
    COALESCING_US = 40,

    /* The tick thread leaves its futex this long before a deadline, for a sleep that cannot be
     * woken. It skips the futex if the deadline is within the second figure, which tickpool.h
     * states. */
    LAST_STRETCH_US = 50,
    LAST_STRETCH_MOST_US = 100,

    /* Each thread. */
    LOCAL_SLOTS = 256, /* Free slots that it may keep. */
    SEQUENCE_BLOCK = 1 << 14,

    /* Work that is put off. */
    PASS_BUDGET = 2048,        /* Entries that one pass, or one helping call, may touch. */
    TOLERATED_GARBAGE = 4096,  /* Dead entries that are never worth a compaction, */
    GARBAGE_PER_TIMER = 2,     /* beyond this many entries for each timer. */
    TOLERATED_JOB_PAGES = 16,  /* Pages of jobs that are never worth a purge, */
    JOB_BYTES_PER_TIMER = 256, /* beyond this much for each timer that waits for the pool. */
    SWEEP_SLICE = 1024,        /* Descendants that one turn at sweeping may end. */
    TOLERATED_BYTES = 1 << 20, /* Free memory that is never worth giving back. */
    TRIM_DELAY_MS = 500,       /* By then, a load that comes and goes has come back. */
    FEW_TIMERS = 1024,         /* With fewer, the host's alarm is set exactly. */
};

#endif
