/* Gives out the slots that are marked as free, lowest index first. So timers that start together
 * lie together in memory, and a table that empties has whole blocks to give back to the system. */
#include "timer/slot/table.h"

#include <string.h>

#define SLOTS_SIZE (CHUNK_SLOTS * sizeof(struct slot))
#define DIRECTORY_SIZE (TABLE_CHUNKS * sizeof(struct chunk *))
enum {
    BLOCK_WORDS = BLOCK_SLOTS / WORD_BITS,
    HUGE_PAGE_CHUNKS = HUGE_PAGE / SLOTS_SIZE,
    SMALL_TABLE_CHUNKS = HUGE_PAGE_CHUNKS,
    /* This many chunks are enough for two million timers. */
    DIRECTORY_HEAD = TABLE_CHUNKS / 64 + 1,
};

static const size_t extra_sizes[EXTRAS] = {sizeof(struct options), sizeof(struct links)};

static void chunk_mark(uint64_t *map, uint32_t number, bool on) {
    uint64_t *word = &map[number / WORD_BITS];
    *word = on ? *word | bit_at(number) : *word & ~bit_at(number);
}

/* Returns the first chunk that has a free slot, or the number of chunks if none has. */
static uint32_t first_with_room_locked(const struct table *table) {
    const uint32_t count = table_size(table) >> CHUNK_BITS;
    for (uint32_t word = 0; word * WORD_BITS < count; word++) {
        if (table->with_room[word] != 0) {
            return word * WORD_BITS + bit_lowest(table->with_room[word]);
        }
    }
    return count;
}

/* Returns the last chunk that has an idle block. There must be one. */
static uint32_t last_with_idle_locked(const struct table *table) {
    uint32_t word = ((table_size(table) >> CHUNK_BITS) - 1) / WORD_BITS;
    while (table->with_idle[word] == 0) {
        word--;
    }
    return word * WORD_BITS + bit_highest(table->with_idle[word]);
}

static int64_t blocks_slots(uint64_t blocks) {
    return (int64_t)__builtin_popcountll(blocks) * BLOCK_SLOTS;
}

static void discarded_set_locked(struct table *table, struct chunk *chunk, uint64_t blocks) {
    size_t slot_bytes = sizeof(struct slot);
    for (uint32_t extra = 0; extra < EXTRAS; extra++) {
        const void *all = atomic_load_explicit(&chunk->extras[extra], memory_order_relaxed);
        slot_bytes += all != NULL ? extra_sizes[extra] : 0;
    }
    const int64_t slots = blocks_slots(blocks) - blocks_slots(chunk->discarded_blocks);
    figure_add_locked(&table->discarded_bytes, slots * (int64_t)slot_bytes);
    chunk->discarded_blocks = blocks;
}

/* ---- Growing ---- */

/* Allocates a chunk's slots. Once the table is large, several chunks share a huge page. Reaching a
 * random slot then costs one cache miss, and no walk of the page tables. */
static struct slot *slots_allocate_locked(const struct table *table, uint32_t number,
                                          size_t *owned) {
    const bool huge = number >= SMALL_TABLE_CHUNKS && !table->memory->is_hosts;
    if (huge && number % HUGE_PAGE_CHUNKS != 0) {
        return table->slots[number - 1] + CHUNK_SLOTS;
    }
    *owned = huge ? HUGE_PAGE : SLOTS_SIZE;
    struct slot *slots = memory_allocate(table->memory, *owned, huge ? HUGE_PAGE : SYSTEM_PAGE);
    if (slots != NULL && huge) {
        memory_populate(slots, HUGE_PAGE);
    } else if (slots != NULL) {
        memset(slots, 0, SLOTS_SIZE);
    }
    return slots;
}

/* A small service uses few of its first chunk's slots, and only the start of the arrays `chunks`
 * and `slots`. So the pages of the rest go back to the system until they are needed. */
static void table_shrink_to_fit_locked(struct table *table) {
    if (memory_discard(table->slots[0], SLOTS_SIZE)) {
        discarded_set_locked(table, table->chunks[0], UINT64_MAX >> (WORD_BITS - CHUNK_BLOCKS));
    }
    const size_t tail = DIRECTORY_SIZE - DIRECTORY_HEAD * sizeof(void *);
    if (memory_discard(table->chunks + DIRECTORY_HEAD, tail) &&
        memory_discard(table->slots + DIRECTORY_HEAD, tail)) {
        /* The ends of each tail share pages with other data, so a page of each stays resident. */
        table->discarded_tails = 2 * (tail - SYSTEM_PAGE);
        figure_add_locked(&table->discarded_bytes, (int64_t)table->discarded_tails);
    }
}

static bool table_grow_locked(struct table *table) {
    const uint32_t number = table_size(table) >> CHUNK_BITS;
    if (table->chunks == NULL) {
        table->chunks = memory_allocate(table->memory, DIRECTORY_SIZE, alignof(struct chunk *));
    }
    if (table->chunks == NULL || number == TABLE_CHUNKS) {
        return false;
    }
    struct chunk *chunk = memory_allocate(table->memory, sizeof *chunk, CACHE_LINE);
    if (chunk == NULL) {
        return false;
    }
    *chunk = (struct chunk){.free_count = CHUNK_SLOTS};
    table->slots[number] = slots_allocate_locked(table, number, &chunk->owned);
    if (table->slots[number] == NULL) {
        memory_free(table->memory, chunk, sizeof *chunk);
        return false;
    }
    memset(chunk->free_map, UINT8_MAX, sizeof chunk->free_map);
    for (uint32_t block = 0; block < CHUNK_BLOCKS; block++) {
        chunk->restart[block] = table->first_id;
    }
    table->chunks[number] = chunk;
    chunk_mark(table->with_room, number, true);
    if (number == 0 && !table->memory->is_hosts) {
        table_shrink_to_fit_locked(table);
    } else if (number == DIRECTORY_HEAD) {
        figure_add_locked(&table->discarded_bytes, -(int64_t)table->discarded_tails);
    }
    atomic_store(&table->size, (number + 1) << CHUNK_BITS);
    return true;
}

void table_init(struct table *table, struct pages *pages, uint64_t salt) {
    table->memory = pages->memory;
    table->pages = pages;
    /* The first generation is in the lowest quarter of the range, which leaves every slot three
     * billion generations. */
    table->first_id = (salt >> 2 & GENERATION_MASK) + ONE_GENERATION;
}

void table_destroy(struct table *table) {
    for (uint32_t number = 0; number < table_size(table) >> CHUNK_BITS; number++) {
        struct chunk *chunk = table->chunks[number];
        for (uint32_t extra = 0; extra < EXTRAS; extra++) {
            memory_return(table->memory,
                          atomic_load_explicit(&chunk->extras[extra], memory_order_relaxed),
                          CHUNK_SLOTS * extra_sizes[extra]);
        }
        memory_return(table->memory, chunk->owned != 0 ? table->slots[number] : NULL, chunk->owned);
        memory_free(table->memory, chunk, sizeof *chunk);
    }
    memory_free(table->memory, table->chunks, DIRECTORY_SIZE);
}

/* ---- Blocks ---- */

static void idle_set_locked(struct table *table, uint32_t number, uint64_t blocks) {
    struct chunk *chunk = table->chunks[number];
    figure_add_locked(&table->idle, blocks_slots(blocks) - blocks_slots(chunk->idle_blocks));
    chunk->idle_blocks = blocks;
    chunk_mark(table->with_idle, number, blocks != 0);
}

static void block_use_locked(struct table *table, uint32_t number, uint32_t block) {
    struct chunk *chunk = table->chunks[number];
    if (chunk->idle_blocks & bit_at(block)) {
        idle_set_locked(table, number, chunk->idle_blocks & ~bit_at(block));
    } else if (!(atomic_load_explicit(&chunk->open_blocks, memory_order_relaxed) & bit_at(block))) {
        for (uint32_t i = 0; i < BLOCK_SLOTS; i++) {
            slot_restart(&table->slots[number][block * BLOCK_SLOTS + i], chunk->restart[block]);
        }
        discarded_set_locked(table, chunk, chunk->discarded_blocks & ~bit_at(block));
        atomic_fetch_or(&chunk->open_blocks, bit_at(block));
        figure_add_locked(&table->open, BLOCK_SLOTS);
    }
}

static bool block_is_free_locked(const struct chunk *chunk, uint32_t block) {
    uint64_t free_in_all = UINT64_MAX;
    for (uint32_t word = 0; word < BLOCK_WORDS; word++) {
        free_in_all &= chunk->free_map[block * BLOCK_WORDS + word];
    }
    return free_in_all == UINT64_MAX;
}

/* Closes an idle block. A zeroed word names no timer, so old handles still miss. When the block is
 * opened again, its slots restart past every generation that any of them has had. */
static void block_close_locked(struct table *table, uint32_t number, uint32_t block) {
    struct chunk *chunk = table->chunks[number];
    for (uint32_t i = 0; i < BLOCK_SLOTS; i++) {
        const uint64_t next_id = slot_wipe(&table->slots[number][block * BLOCK_SLOTS + i]);
        chunk->restart[block] = next_id > chunk->restart[block] ? next_id : chunk->restart[block];
    }
    atomic_fetch_and(&chunk->open_blocks, ~bit_at(block));
    figure_add_locked(&table->open, -BLOCK_SLOTS);
    idle_set_locked(table, number, chunk->idle_blocks & ~bit_at(block));
}

/* Closes idle blocks from the table's last one down, since those are the last to be needed again,
 * and gives their pages back. Stops at a block that is in use, at the start of the chunk or after
 * `most` slots, and returns how many slots it closed. Neighbouring blocks that were already closed
 * are discarded too, because a page may be larger than a block. */
static size_t blocks_discard_locked(struct table *table, size_t most) {
    const uint32_t number = last_with_idle_locked(table);
    struct chunk *chunk = table->chunks[number];
    const uint64_t open = atomic_load_explicit(&chunk->open_blocks, memory_order_relaxed);
    uint64_t closed = 0;
    uint32_t end = bit_highest(chunk->idle_blocks) + 1;
    uint32_t first = end;
    for (; first > 0; first--) {
        if ((chunk->idle_blocks & bit_at(first - 1)) && (size_t)blocks_slots(closed) < most) {
            block_close_locked(table, number, first - 1);
            closed |= bit_at(first - 1);
        } else if (open & bit_at(first - 1)) {
            break;
        }
    }
    while (end < CHUNK_BLOCKS && !(open & bit_at(end))) {
        end++;
    }
    if (!table->memory->is_hosts) {
        const size_t start = (size_t)first * BLOCK_SLOTS;
        const size_t count = (size_t)(end - first) * BLOCK_SLOTS;
        bool went_back = memory_discard(&table->slots[number][start], count * sizeof(struct slot));
        for (uint32_t extra = 0; extra < EXTRAS; extra++) {
            char *all = atomic_load_explicit(&chunk->extras[extra], memory_order_relaxed);
            if (all != NULL) {
                went_back &=
                    memory_discard(all + start * extra_sizes[extra], count * extra_sizes[extra]);
            }
        }
        discarded_set_locked(table, chunk, chunk->discarded_blocks | (went_back ? closed : 0));
    }
    return (size_t)blocks_slots(closed);
}

/* Neighbours in `indices` are often neighbours in the table, and are then marked in one update. */
static void slots_mark_free_locked(struct table *table, const uint32_t *indices, uint32_t count) {
    for (uint32_t i = 0; i < count;) {
        const uint32_t first = i;
        uint64_t freed = 0;
        for (; i < count && indices[i] / WORD_BITS == indices[first] / WORD_BITS; i++) {
            freed |= bit_at(indices[i]);
        }
        const uint32_t number = indices[first] >> CHUNK_BITS;
        const uint32_t offset = indices[first] % CHUNK_SLOTS;
        struct chunk *chunk = table->chunks[number];
        chunk->free_map[offset / WORD_BITS] |= freed;
        chunk->free_count += i - first;
        chunk_mark(table->with_room, number, true);
        if (block_is_free_locked(chunk, offset / BLOCK_SLOTS)) {
            idle_set_locked(table, number, chunk->idle_blocks | bit_at(offset / BLOCK_SLOTS));
        }
    }
}

/* Marks up to a page of returned slots as free, and returns how many. */
static uint32_t stack_pop_locked(struct table *table) {
    const uint32_t count = table->stack.count;
    slots_mark_free_locked(table, table->stack.newest, count);
    index_stack_pop(&table->stack, table->pages);
    figure_add_locked(&table->returned, -(int64_t)count);
    return count;
}

/* The figures are read one by one, so `used` may be ahead of `open`. */
size_t table_closable(const struct table *table) {
    const uint64_t most = figure_of(&table->idle) + (uint64_t)table_returned(table) * BLOCK_SLOTS;
    const size_t used = table_used(table);
    const size_t open = figure_of(&table->open);
    const size_t unused = open > used ? open - used : 0;
    return most < unused ? (size_t)most : unused;
}

size_t table_trim(struct table *table, size_t most) {
    size_t marked = 0;
    size_t closed = 0;
    mutex_lock(&table->lock);
    while (2 * marked < most && table->stack.count > 0) {
        marked += stack_pop_locked(table);
    }
    most -= marked < most / 2 ? marked : most / 2;
    while (closed < most && figure_of(&table->idle) > 0) {
        closed += blocks_discard_locked(table, most - closed);
    }
    mutex_unlock(&table->lock);
    return marked + closed;
}

uint32_t table_next(const struct table *table, uint32_t index) {
    for (; index < table_size(table); index = (index | (CHUNK_SLOTS - 1)) + 1) {
        const uint64_t ahead = atomic_load(&table->chunks[index >> CHUNK_BITS]->open_blocks) >>
                               index % CHUNK_SLOTS / BLOCK_SLOTS;
        if (ahead != 0) {
            return ahead & 1 ? index : (index / BLOCK_SLOTS + bit_lowest(ahead)) * BLOCK_SLOTS;
        }
    }
    return NO_INDEX;
}

/* ---- Slots ---- */

bool table_provide_slowly(struct table *table, struct chunk *chunk, enum extra extra) {
    mutex_lock(&table->lock);
    if (atomic_load_explicit(&chunk->extras[extra], memory_order_relaxed) == NULL) {
        const uint64_t discarded = chunk->discarded_blocks;
        discarded_set_locked(table, chunk, 0);
        atomic_store(&chunk->extras[extra],
                     memory_allocate(table->memory, CHUNK_SLOTS * extra_sizes[extra], SYSTEM_PAGE));
        discarded_set_locked(table, chunk, discarded);
    }
    const bool provided = atomic_load_explicit(&chunk->extras[extra], memory_order_relaxed) != NULL;
    mutex_unlock(&table->lock);
    return provided;
}

static uint32_t chunk_take_locked(struct table *table, uint32_t number, uint32_t *indices,
                                  uint32_t most) {
    struct chunk *chunk = table->chunks[number];
    const uint32_t count = most < chunk->free_count ? most : chunk->free_count;
    for (uint32_t word = 0, left = count; left > 0; word++) {
        uint64_t map = chunk->free_map[word];
        if (map != 0) {
            block_use_locked(table, number, word / BLOCK_WORDS);
        }
        for (; map != 0 && left > 0; map &= map - 1) {
            indices[--left] = number * CHUNK_SLOTS + word * WORD_BITS + bit_lowest(map);
        }
        chunk->free_map[word] = map;
    }
    chunk->free_count -= count;
    chunk_mark(table->with_room, number, chunk->free_count > 0);
    figure_add_locked(&table->used, count);
    return count;
}

uint32_t table_take(struct table *table, uint32_t *indices, uint32_t most) {
    mutex_lock(&table->lock);
    stack_pop_locked(table);
    const uint32_t number = first_with_room_locked(table);
    const bool has_room = number < table_size(table) >> CHUNK_BITS || table_grow_locked(table);
    const uint32_t count = has_room ? chunk_take_locked(table, number, indices, most) : 0;
    mutex_unlock(&table->lock);
    for (uint32_t i = count; i > 0; i--) {
        prefetch_to_write(table_slot(table, indices[i - 1]));
    }
    return count;
}

void table_give(struct table *table, const uint32_t *indices, uint32_t count, bool defers) {
    mutex_lock(&table->lock);
    if (defers && index_stack_push(&table->stack, table->pages, indices, count)) {
        figure_add_locked(&table->returned, count);
    } else {
        slots_mark_free_locked(table, indices, count);
    }
    figure_add_locked(&table->used, -(int64_t)count);
    mutex_unlock(&table->lock);
}
