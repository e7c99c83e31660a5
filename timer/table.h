/* The slot table. It grows by chunks that never move and last as long as the service, so any index
 * that was ever valid can be looked at without a lock. Any thread may call. */
#ifndef TIMER_TABLE_H
#define TIMER_TABLE_H

#include "platform/mutex.h"
#include "timer/options.h"
#include "timer/slot.h"

enum {
    CHUNK_BITS = 13,
    CHUNK_SLOTS = 1 << CHUNK_BITS,
    TABLE_CHUNKS = 1 << 14, /* For 134 million timers. */
    BLOCK_SLOTS = 512,      /* The unit in which pages are given back: four of them. */
    CHUNK_BLOCKS = CHUNK_SLOTS / BLOCK_SLOTS,
    MAP_WORD_BITS = 64,
};

/* All about a chunk but its slots, which are one load nearer. */
struct chunk {
    size_t owned; /* The bytes allocated at its slots: 0 if they are an earlier chunk's. */
    struct options *_Atomic options; /* Null until a timer here needs them. */

    /* Guarded by table.lock. */
    alignas(CACHE_LINE) uint32_t free_count;
    uint64_t free_map[CHUNK_SLOTS / MAP_WORD_BITS];
    /* 0 for a block in use. For one whose pages are untouched, the id that its slots restart at. */
    uint64_t restart[CHUNK_BLOCKS];
};

struct table {
    struct memory *memory;
    uint64_t first_id; /* Differs between services, so that one's handles miss in another. */
    _Atomic uint32_t chunk_count; /* Publishes `chunks` and `slots`. */
    struct chunk **chunks;        /* Allocated with the first. */

    alignas(CACHE_LINE) struct mutex lock; /* Taken once per batch of slots. */
    uint32_t first_with_room;              /* Guarded by `lock`. No chunk before it has any. */
    _Atomic size_t idle;                   /* Free slots that hold pages. Written under `lock`. */

    alignas(CACHE_LINE) struct slot *slots[TABLE_CHUNKS];
};

/* `table` is zeroed, but for `slots`, whose pages are better left untouched. */
void table_init(struct table *table, struct memory *memory, uint64_t salt);
void table_destroy(struct table *table);

/* Every index below this has a slot. */
HOT uint32_t table_size(const struct table *table) {
    return atomic_load(&table->chunk_count) << CHUNK_BITS;
}

/* How many free slots hold pages. */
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

/* For an index that has passed table_provide_options. */
HOT struct options *table_options(const struct table *table, uint32_t index) {
    return &atomic_load(&table->chunks[index >> CHUNK_BITS]->options)[index % CHUNK_SLOTS];
}

HOT void slot_prefetch(const struct slot *slot) {
    __builtin_prefetch(slot, 1);
}

/* False if there is no memory. */
bool table_provide_options(struct table *table, uint32_t index);

/* Gives the caller up to `most` free slots, the lowest last, and returns how many: 0 if there is no
 * memory or the table is full. */
uint32_t table_take(struct table *table, uint32_t *indices, uint32_t most);

void table_give(struct table *table, const uint32_t *indices, uint32_t count);

/* Gives back the pages of a chunk's wholly free blocks. The caller holds the queue, so that none of
 * these slots is being inspected. */
void table_trim(struct table *table, uint32_t chunk_number);

#endif
