/* The slot table grows by chunks of slots. A chunk never moves and lasts as long as the service, so
 * any index that was ever valid can be looked at without a lock. Any thread may call these
 * functions.
 *
 * A chunk is divided into blocks, which are the unit in which pages go back to the system. A block
 * is "open" while its slots may be used, "idle" if it is open and all its slots are free, and
 * "closed" while its slots are zeroed.
 *
 * In a storm, a slot that is given back is only "returned": it waits on a stack until a thread
 * takes slots or trims, and only then is marked as free in its chunk's map. Workers give back
 * scattered slots, and would otherwise pass every cache line of the maps back and forth between
 * them. */
#ifndef TIMER_SLOT_TABLE_H
#define TIMER_SLOT_TABLE_H

#include "timer/slot/index_stack.h"
#include "timer/slot/links.h"
#include "timer/slot/options.h"
#include "timer/slot/slot.h"

enum {
    CHUNK_SLOTS = 1 << CHUNK_BITS,
    /* A chunk has at most 64 blocks, so that one word holds a bit for each. */
    CHUNK_BLOCKS = CHUNK_SLOTS / BLOCK_SLOTS,
    TABLE_WORDS = (TABLE_CHUNKS + WORD_BITS - 1) / WORD_BITS,
    PREFETCH_AHEAD = 8, /* A walk starts loading slots this many entries ahead. */
};

/* An extra is data that only some timers need. Each kind has an array beside a chunk's slots. */
enum extra { EXTRA_OPTIONS, EXTRA_LINKS, EXTRAS };

/* This struct holds everything about a chunk but the pointer to its slots. That pointer is in
 * table.slots, where it takes one load less to reach. The fields are written under table.lock, so
 * loads under that lock are relaxed. */
struct chunk {
    /* The bytes allocated for the slots, or 0 if they lie in an earlier chunk's huge page. */
    size_t owned;
    void *_Atomic extras[EXTRAS]; /* Each array is null until a timer in this chunk needs it. */
    _Atomic uint64_t open_blocks; /* A bit for each open block. */

    /* The next five fields are also read only under table.lock. */
    alignas(CACHE_LINE) uint64_t idle_blocks; /* A bit for each idle block. */
    uint64_t discarded_blocks; /* A bit for each block whose pages have gone back to the system. */
    uint32_t free_count;
    uint64_t free_map[CHUNK_SLOTS / WORD_BITS];
    /* For each closed block, the generation that its slots get when it is opened. */
    uint64_t restart[CHUNK_BLOCKS];

    /* The stamp and the marks start at 0. Only drains use them, under their own lock: see
     * drains.h. */
    _Atomic uint64_t stamp;
    _Atomic uint64_t marks[2][CHUNK_SLOTS / WORD_BITS];
};

struct table {
    struct memory *memory;
    struct pages *pages;
    /* The first generation differs between services, so that one service's handles name no timer in
     * another. */
    uint64_t first_id;
    /* Every index below the size has a slot. Storing the size publishes `chunks` and `slots`. */
    _Atomic uint32_t size;
    struct chunk **chunks; /* This array is allocated with the first chunk. */

    alignas(CACHE_LINE) struct mutex lock; /* A thread takes the lock once for many slots. */
    /* The next five figures are written under `lock`. They are relaxed, since they only guide
     * maintenance and statistics. */
    _Atomic size_t used; /* Slots that hold timers, or that threads keep for their next timers. */
    _Atomic size_t open, idle;      /* Slots in open blocks, and in idle blocks. */
    _Atomic size_t returned;        /* Slots on the stack. */
    _Atomic size_t discarded_bytes; /* Bytes that are still allocated, but are not resident. */

    /* The next four fields are guarded by `lock`. */
    struct index_stack stack;
    /* The bytes at the ends of `chunks` and `slots` that table_shrink_to_fit_locked gave back. */
    size_t discarded_tails;
    /* These maps have a bit for each chunk that has a free slot, and for each that has an idle
     * block. */
    uint64_t with_room[TABLE_WORDS], with_idle[TABLE_WORDS];

    alignas(CACHE_LINE) struct slot *slots[TABLE_CHUNKS];
};

/* The caller has zeroed `table`, except for `slots`, whose pages are better left untouched. */
void table_init(struct table *table, struct pages *pages, uint64_t salt);
void table_destroy(struct table *table);

HOT uint32_t table_size(const struct table *table) {
    return atomic_load(&table->size);
}

static inline size_t table_used(const struct table *table) {
    return figure_of(&table->used);
}

static inline size_t table_returned(const struct table *table) {
    return figure_of(&table->returned);
}

/* Returns the most slots that table_trim could close. Each returned slot may be the one that makes
 * its block idle. */
size_t table_closable(const struct table *table);

HOT struct slot *table_slot(const struct table *table, uint32_t index) {
    return &table->slots[index >> CHUNK_BITS][index % CHUNK_SLOTS];
}

/* Returns the slot that `id` points at, or null if the index is out of range. Any id may be
 * passed. */
HOT struct slot *table_find(const struct table *table, uint64_t id) {
    return id_index(id) < table_size(table) ? table_slot(table, id_index(id)) : NULL;
}

/* Returns the id of the timer at `index`. If the slot is free, returns the id of its next timer. */
HOT uint64_t table_id(const struct table *table, uint32_t index) {
    return slot_id(table_slot(table, index), index);
}

/* Returns whether the slot's block is open. If not, every entry for the slot is stale. The load is
 * relaxed, since whoever has an entry has it from the thread that took the slot. */
HOT bool table_is_open(const struct table *table, uint32_t index) {
    const struct chunk *chunk = table->chunks[index >> CHUNK_BITS];
    return (atomic_load_explicit(&chunk->open_blocks, memory_order_relaxed) &
            bit_at(index % CHUNK_SLOTS / BLOCK_SLOTS)) != 0;
}

/* table_options and table_links take an index for which table_provide has succeeded. Their loads
 * are relaxed: table_provide acquired the array, and the index has come from that thread through
 * the slot or an entry. */
HOT struct options *table_options(const struct table *table, uint32_t index) {
    struct options *all = atomic_load_explicit(
        &table->chunks[index >> CHUNK_BITS]->extras[EXTRA_OPTIONS], memory_order_relaxed);
    return &all[index % CHUNK_SLOTS];
}

HOT struct links *table_links(const struct table *table, uint32_t index) {
    struct links *all = atomic_load_explicit(
        &table->chunks[index >> CHUNK_BITS]->extras[EXTRA_LINKS], memory_order_relaxed);
    return &all[index % CHUNK_SLOTS];
}

/* Prefetches the slots of the entries just after `position`, during a walk through `count` entries.
 * It prefetches several slots at once, so that their page walks overlap instead of each delaying
 * the next compare-and-swap. */
HOT void table_prefetch(const struct table *table, const struct entry *entries, uint32_t position,
                        uint32_t count) {
    if (position % PREFETCH_AHEAD == 0) {
        const uint32_t end = position + 2 * PREFETCH_AHEAD;
        for (uint32_t i = position == 0 ? 0 : position + PREFETCH_AHEAD; i < end && i < count;
             i++) {
            prefetch_to_write(table_slot(table, entry_index(&entries[i])));
        }
    }
}

bool table_provide_slowly(struct table *table, struct chunk *chunk, enum extra extra);

/* Makes sure that the slot at `index` has that extra. Returns false if there is no memory. */
HOT bool table_provide(struct table *table, uint32_t index, enum extra extra) {
    struct chunk *chunk = table->chunks[index >> CHUNK_BITS];
    return LIKELY(atomic_load(&chunk->extras[extra]) != NULL) ||
           table_provide_slowly(table, chunk, extra);
}

/* Gives the caller up to `most` free slots, with the lowest index last in `indices`. Returns how
 * many, which is 0 if there is no memory or the table is full. */
uint32_t table_take(struct table *table, uint32_t *indices, uint32_t most);

/* Takes slots back. If `defers` is set they go on the stack, for which the table may allocate a
 * page; if there is no memory they are marked as free at once. */
void table_give(struct table *table, const uint32_t *indices, uint32_t count, bool defers);

/* Marks returned slots as free, then closes idle blocks and gives their pages back to the system.
 * Returns how many slots it marked and closed, which is up to about `most`. Marking gets only half
 * of that, so that a stack which keeps filling does not hold up the closing. */
size_t table_trim(struct table *table, size_t most);

/* Returns the first index from `index` on that may hold a timer, or NO_INDEX. A walk that uses this
 * function skips closed blocks, and misses no slot that was locked before the walk began. */
uint32_t table_next(const struct table *table, uint32_t index);

#endif
