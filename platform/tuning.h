/* The sizes and limits of every layer. tests/schedule replaces this header with one whose values
 * are so small that a handful of timers fill every structure. */
#ifndef PLATFORM_TUNING_H
#define PLATFORM_TUNING_H

enum {
    /* ---- Locks and the pool ---- */
    /* How often a thread tries a held mutex before it parks. */
    MUTEX_SPINS = 32,
    /* How many pause instructions a worker runs when it is out of jobs, before it looks again. */
    IDLE_SPINS = 128,
    /* How many more it runs if work has arrived meanwhile, so that posts collect in one job. */
    COLLECTING_SPINS = 512,
    /* The hash table of busy lanes has 2 to this power buckets, each a tree. */
    LANE_ROOT_BITS = 8,
    /* One turn of a lane may pass over this many jobs that have been cancelled. */
    STALE_JOBS_PER_TURN = 128,
    /* Once in so many jobs, a submitter empties the pool's MPSC queue into the run queue. */
    ARRIVALS_MOST = 128,

    /* ---- The slot table ---- */
    /* The table grows by a chunk of 2 to this power slots. */
    CHUNK_BITS = 13,
    /* The most chunks in a table, which makes 134 million slots. */
    TABLE_CHUNKS = 1 << 14,
    /* The slots that are given back to the system together. They fill one page. */
    BLOCK_SLOTS = 128,
    /* How many slots that were given back are listed on one page. It must be at least
     * LOCAL_SLOTS. Slots are listed so only while this many callbacks wait for the pool. */
    STACKED_INDICES = 1000,
    /* How many pause instructions a thread runs when it finds a slot locked, before it looks
     * again. */
    SLOT_SPINS = 256,
    /* The width of the number by which a slot names its callback and release. */
    CALLBACK_BITS = 10,

    /* ---- The queues ---- */
    /* The size of the pages that hold entries and jobs. */
    PAGE_BYTES = 4096,
    /* How many pages are taken from the allocator together. */
    SLAB_PAGES = 32,
    /* The same for a service's first allocation, which keeps a small service small. */
    FIRST_SLAB_PAGES = 8,
    /* How many pages are reserved beyond those that the timers' entries need. */
    SPARE_PAGES = 7,
    /* The entries on one page. It must be a multiple of the heap's arity. */
    SEGMENT_ENTRIES = 200,
    /* The most due entries that are handed out together. With their job they must fit a page. */
    BATCH_ENTRIES = 192,
    /* The capacity of a thread's inbox. It holds what a thread can arm during a pass and the pause
     * after it, so that the thread seldom has to wait for the queues' lock. */
    INBOX_ENTRIES = 1024,
    /* A queue begins to use its wheel once it holds this many entries. */
    SMALL_HEAP = 2048,
    /* Each level of the tiered wheel has 2 to this power buckets. */
    WHEEL_DIGIT_BITS = 6,
    /* How often the tick thread tries a locked slot before it sets the entry aside. That outlasts a
     * holder of the lock that is not preempted. */
    BUSY_SPINS = 32,

    /* ---- The tick thread ---- */
    /* After a pass that hands out this many timers and finds more due, the thread pauses for
     * COALESCING_US, so that the next timers travel in one batch. */
    COALESCING_TIMERS = 64,
    COALESCING_US = 40,
    /* The thread parks until this long before a deadline, and then begins a sleep that cannot be
     * woken. */
    LAST_STRETCH_US = 50,
    /* It does not park at all if the deadline is this near. tickpool.h promises this figure. */
    LAST_STRETCH_MOST_US = 100,

    /* ---- Each thread that uses a service ---- */
    /* The most free slots that a thread keeps for itself. */
    LOCAL_SLOTS = 256,
    /* How many sequence numbers a thread takes from the service at a time. */
    SEQUENCE_BLOCK = 1 << 14,

    /* ---- Work that is put off ---- */
    /* How many entries one pass may touch. The same goes for a caller that helps to clear up. */
    PASS_BUDGET = 2048,
    /* The time that plans allow for opening or compacting one entry. It is several times what a
     * slow processor takes, since the tick thread may have to share that processor. */
    ENTRY_WORK_NS = 400,
    /* A thread checks whether it should help to clear up each time it has made this many entries.
     */
    ENTRIES_PER_ASSIST = 256,
    /* The queues are compacted once they hold this many entries, plus GARBAGE_PER_TIMER for each
     * live timer. */
    TOLERATED_GARBAGE = 4096,
    GARBAGE_PER_TIMER = 2,
    /* Stale jobs are removed from the pool once jobs take this many pages, plus JOB_BYTES_PER_TIMER
     * for each timer that waits for the pool. */
    TOLERATED_JOB_PAGES = 16,
    JOB_BYTES_PER_TIMER = 256,
    /* How many descendants of ended groups one slice of a sweep may end. */
    SWEEP_SLICE = 1024,
    /* This much free memory is never given back to the system. */
    TOLERATED_BYTES = 1 << 20,
    /* How long the driver waits before it gives back more, in case the load returns. */
    TRIM_DELAY_MS = 500,
    /* With fewer timers than this, a poll sets the host's alarm for exactly the earliest deadline.
     * With more, the alarm may go off early. */
    FEW_TIMERS = 1024,
};

#endif
