/* The slot table. It grows by chunks that never move and last as long as the service, so any index
 * that was ever valid can be looked at without a lock. Any thread may call. */
#ifndef TIMER_SLOT_TABLE_H
#define TIMER_SLOT_TABLE_H

#include "platform/memory.h"
#include "platform/mutex.h"
#include "timer/slot/links.h"
#include "timer/slot/options.h"
#include "timer/slot/slot.h"

enum {
    CHUNK_SLOTS = 1 << CHUNK_BITS,
    CHUNK_BLOCKS = CHUNK_SLOTS / BLOCK_SLOTS, /* At most a word's bits. */
    TABLE_WORDS = (TABLE_CHUNKS + WORD_BITS - 1) / WORD_BITS,
    PREFETCH_AHEAD = 8, /* How many entries ahead to start loading slots. */
};

/* What only some timers need lies in arrays beside the slots. */
enum extra { EXTRA_OPTIONS, EXTRA_LINKS, EXTRAS };

/* All about a chunk but its slots, which are one load nearer. Written under table.lock, so
 * loads under that are relaxed. */
struct chunk {
    size_t owned;                 /* Bytes allocated at its slots: 0 if an earlier chunk's. */
    void *_Atomic extras[EXTRAS]; /* Null until a timer here needs them. */
    _Atomic uint64_t open_blocks; /* The others' slots are zeroed. */

    /* Also read under the lock. */
    alignas(CACHE_LINE) uint64_t idle_blocks; /* Open, and all free. */
    uint64_t discarded_blocks;                /* Their pages have gone back to the system. */
    uint32_t free_count;
    uint64_t free_map[CHUNK_SLOTS / WORD_BITS];
    uint64_t restart[CHUNK_BLOCKS]; /* For a closed block, the id that its slots go on from. */

    /* These start at 0, and only drains use them: see drains.h. */
    _Atomic uint64_t stamp;
    _Atomic uint64_t marks[2][CHUNK_SLOTS / WORD_BITS];
};

struct table {
    struct memory *memory;
    uint64_t first_id;     /* Differs between services, so that one's handles miss in another. */
    _Atomic uint32_t size; /* Every index below this has a slot. Publishes `chunks` and `slots`. */
    struct chunk **chunks; /* Allocated with the first. */

    alignas(CACHE_LINE) struct mutex lock; /* Taken once per batch of slots. */
    /* Written under `lock`. Relaxed: they only guide maintenance. */
    _Atomic size_t used;            /* Slots that timers have, or that threads keep for some. */
    _Atomic size_t idle;            /* Slots in idle blocks. */
    _Atomic size_t discarded_bytes; /* Still allocated, but not resident. */
    /* Guarded by `lock`. */
    size_t discarded_tails; /* The bytes of `chunks` and `slots` that were given back at first. */
    uint64_t with_room[TABLE_WORDS], with_idle[TABLE_WORDS]; /* A bit for each chunk. */

    alignas(CACHE_LINE) struct slot *slots[TABLE_CHUNKS];
};

/* `table` is zeroed, but for `slots`, whose pages are better left untouched. */
void table_init(struct table *table, struct memory *memory, uint64_t salt);
void table_destroy(struct table *table);

HOT uint32_t table_size(const struct table *table) {
    return atomic_load(&table->size);
}

static inline size_t table_used(const struct table *table) {
    return atomic_load_explicit(&table->used, memory_order_relaxed);
}

static inline size_t table_idle(const struct table *table) {
    return atomic_load_explicit(&table->idle, memory_order_relaxed);
}

HOT struct slot *table_slot(const struct table *table, uint32_t index) {
    return &table->slots[index >> CHUNK_BITS][index % CHUNK_SLOTS];
}

/* The slot that any id points at, or null. */
HOT struct slot *table_find(const struct table *table, uint64_t id) {
    return id_index(id) < table_size(table) ? table_slot(table, id_index(id)) : NULL;
}

/* The id of the timer at `index`, or of the next one there. */
HOT uint64_t table_id(const struct table *table, uint32_t index) {
    return slot_id(table_slot(table, index), index);
}

/* These two are for an index that has passed table_provide. Relaxed: that call acquired the array,
 * and the index has come from it through the slot or an entry. */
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

/* For a walk through `count` entries: keeps the slots of those just after `position` on their way.
 * In groups, so that their page walks overlap instead of each delaying the next compare-and-swap.
 */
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

/* False if there is no memory. */
HOT bool table_provide(struct table *table, uint32_t index, enum extra extra) {
    struct chunk *chunk = table->chunks[index >> CHUNK_BITS];
    return LIKELY(atomic_load(&chunk->extras[extra]) != NULL) ||
           table_provide_slowly(table, chunk, extra);
}

/* Gives the caller up to `most` free slots, the lowest last, and returns how many: 0 if there is no
 * memory or the table is full. */
uint32_t table_take(struct table *table, uint32_t *indices, uint32_t most);

void table_give(struct table *table, const uint32_t *indices, uint32_t count);

/* Closes idle blocks of up to about `most` slots, gives their pages back, and returns how many. */
size_t table_trim(struct table *table, size_t most);

/* The first index from `index` on that may hold a timer, or NO_INDEX. A walk that goes by this
 * costs nothing for closed blocks, and misses no slot that was locked before it began. */
uint32_t table_next(const struct table *table, uint32_t index);

#endif
