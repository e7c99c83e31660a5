/* Handing out slots, lowest first, so that neighbours in time are neighbours in memory and a table
 * that empties has whole blocks to give back. */
#include "timer/table.h"

#include <string.h>

enum { PAGE = 4096, BLOCK_WORDS = BLOCK_SLOTS / MAP_WORD_BITS };
#define SLOTS_SIZE (CHUNK_SLOTS * sizeof(struct slot))
#define DIRECTORY_SIZE (TABLE_CHUNKS * sizeof(struct chunk *))
#define OPTIONS_SIZE (CHUNK_SLOTS * sizeof(struct options))
enum { HUGE_PAGE_CHUNKS = HUGE_PAGE / SLOTS_SIZE, SMALL_TABLE_CHUNKS = HUGE_PAGE_CHUNKS };

static void idle_add_locked(struct table *table, int64_t slots) {
    atomic_store_explicit(&table->idle, table_idle(table) + (size_t)slots, memory_order_relaxed);
}

/* Once the table is large, several chunks share a huge page: a random slot then costs one cache
 * miss, and no walk of the page tables. */
static struct slot *slots_allocate_locked(const struct table *table, uint32_t number,
                                          size_t *owned) {
    const bool huge = number >= SMALL_TABLE_CHUNKS && !table->memory->is_hosts;
    if (huge && number % HUGE_PAGE_CHUNKS != 0) {
        return table->slots[number - 1] + CHUNK_SLOTS;
    }
    *owned = huge ? HUGE_PAGE : SLOTS_SIZE;
    struct slot *slots = memory_allocate(table->memory, *owned, huge ? HUGE_PAGE : PAGE);
    if (slots != NULL && huge) {
        memory_populate(slots, HUGE_PAGE);
    } else if (slots != NULL) {
        memset(slots, 0, SLOTS_SIZE);
    }
    return slots;
}

static bool grow_locked(struct table *table) {
    const uint32_t count = atomic_load(&table->chunk_count);
    if (table->chunks == NULL) {
        table->chunks = memory_allocate(table->memory, DIRECTORY_SIZE, CACHE_LINE);
    }
    if (table->chunks == NULL || count == TABLE_CHUNKS) {
        return false;
    }
    struct chunk *chunk = memory_allocate(table->memory, sizeof *chunk, CACHE_LINE);
    if (chunk == NULL) {
        return false;
    }
    *chunk = (struct chunk){.free_count = CHUNK_SLOTS};
    table->slots[count] = slots_allocate_locked(table, count, &chunk->owned);
    if (table->slots[count] == NULL) {
        memory_free(table->memory, chunk, sizeof *chunk);
        return false;
    }
    memset(chunk->free_map, UINT8_MAX, sizeof chunk->free_map);
    for (uint32_t block = 0; block < CHUNK_BLOCKS; block++) {
        chunk->restart[block] = table->first_id;
    }
    table->chunks[count] = chunk;
    atomic_store(&table->chunk_count, count + 1);
    return true;
}

static void block_use_locked(struct table *table, uint32_t number, uint32_t block) {
    struct chunk *chunk = table->chunks[number];
    if (chunk->restart[block] != 0) {
        for (uint32_t i = 0; i < BLOCK_SLOTS; i++) {
            slot_restart(&table->slots[number][block * BLOCK_SLOTS + i], chunk->restart[block]);
        }
        chunk->restart[block] = 0;
        idle_add_locked(table, BLOCK_SLOTS);
    }
}

static bool block_is_idle_locked(const struct chunk *chunk, uint32_t block) {
    uint64_t free_in_all = UINT64_MAX;
    for (uint32_t word = 0; word < BLOCK_WORDS; word++) {
        free_in_all &= chunk->free_map[block * BLOCK_WORDS + word];
    }
    return free_in_all == UINT64_MAX && chunk->restart[block] == 0;
}

/* A zeroed word names no timer, and the slots restart past every id that any of them has had. */
static void block_discard_locked(struct table *table, uint32_t number, uint32_t block) {
    struct chunk *chunk = table->chunks[number];
    const size_t first = (size_t)block * BLOCK_SLOTS;
    for (size_t i = first; i < first + BLOCK_SLOTS; i++) {
        const uint64_t next_id = slot_id(&table->slots[number][i], 0);
        chunk->restart[block] = next_id > chunk->restart[block] ? next_id : chunk->restart[block];
        slot_restart(&table->slots[number][i], 0); /* The system may keep the page as it is. */
    }
    struct options *options = atomic_load(&chunk->options);
    if (!table->memory->is_hosts) {
        memory_discard(&table->slots[number][first], BLOCK_SLOTS * sizeof(struct slot));
    }
    if (!table->memory->is_hosts && options != NULL) {
        memory_discard(&options[first], BLOCK_SLOTS * sizeof *options);
    }
    idle_add_locked(table, -BLOCK_SLOTS);
}

static uint32_t take_locked(struct table *table, uint32_t number, uint32_t *indices,
                            uint32_t most) {
    struct chunk *chunk = table->chunks[number];
    const uint32_t count = most < chunk->free_count ? most : chunk->free_count;
    for (uint32_t word = 0, left = count; left > 0; word++) {
        uint64_t map = chunk->free_map[word];
        if (map != 0) {
            block_use_locked(table, number, word / BLOCK_WORDS);
        }
        for (; map != 0 && left > 0; map &= map - 1) {
            indices[--left] =
                number * CHUNK_SLOTS + word * MAP_WORD_BITS + (uint32_t)__builtin_ctzll(map);
        }
        chunk->free_map[word] = map;
    }
    chunk->free_count -= count;
    idle_add_locked(table, -(int64_t)count);
    return count;
}

void table_init(struct table *table, struct memory *memory, uint64_t salt) {
    table->memory = memory;
    /* In the lower half, which leaves every slot 2^35 generations. */
    table->first_id = (salt >> 1 & GENERATION_MASK) + ONE_GENERATION;
}

void table_destroy(struct table *table) {
    for (uint32_t number = 0; number < atomic_load(&table->chunk_count); number++) {
        struct chunk *chunk = table->chunks[number];
        memory_free(table->memory, atomic_load(&chunk->options), OPTIONS_SIZE);
        memory_free(table->memory, chunk->owned != 0 ? table->slots[number] : NULL, chunk->owned);
        memory_free(table->memory, chunk, sizeof *chunk);
    }
    memory_free(table->memory, table->chunks, DIRECTORY_SIZE);
}

bool table_provide_options(struct table *table, uint32_t index) {
    struct options *_Atomic *shared = &table->chunks[index >> CHUNK_BITS]->options;
    if (atomic_load(shared) == NULL) {
        struct options *none = NULL;
        struct options *options = memory_allocate(table->memory, OPTIONS_SIZE, PAGE);
        if (!atomic_compare_exchange_strong(shared, &none, options)) {
            memory_free(table->memory, options, OPTIONS_SIZE);
        }
    }
    return atomic_load(shared) != NULL;
}

uint32_t table_take(struct table *table, uint32_t *indices, uint32_t most) {
    mutex_lock(&table->lock);
    const uint32_t chunks = atomic_load(&table->chunk_count);
    uint32_t number = table->first_with_room;
    while (number < chunks && table->chunks[number]->free_count == 0) {
        number++;
    }
    table->first_with_room = number;
    const uint32_t count =
        number < chunks || grow_locked(table) ? take_locked(table, number, indices, most) : 0;
    mutex_unlock(&table->lock);
    return count;
}

void table_give(struct table *table, const uint32_t *indices, uint32_t count) {
    mutex_lock(&table->lock);
    uint32_t first_with_room = table->first_with_room;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t number = indices[i] >> CHUNK_BITS;
        const uint32_t offset = indices[i] % CHUNK_SLOTS;
        struct chunk *chunk = table->chunks[number];
        chunk->free_map[offset / MAP_WORD_BITS] |= UINT64_C(1) << offset % MAP_WORD_BITS;
        chunk->free_count++;
        first_with_room = number < first_with_room ? number : first_with_room;
    }
    table->first_with_room = first_with_room;
    idle_add_locked(table, count);
    mutex_unlock(&table->lock);
}

void table_trim(struct table *table, uint32_t chunk_number) {
    struct chunk *chunk = table->chunks[chunk_number];
    mutex_lock(&table->lock);
    for (uint32_t block = 0; block < CHUNK_BLOCKS; block++) {
        if (block_is_idle_locked(chunk, block)) {
            block_discard_locked(table, chunk_number, block);
        }
    }
    mutex_unlock(&table->lock);
}
