/* Each byte of the heap remembers its last write and reads, and each block its last users. */
#include "tests/schedule/machine/races.h"

#include <inttypes.h>
#include <stdalign.h>
#include <string.h>

enum {
    HEAP_SIZE = 1 << 19,
    GRANULE = 64,
    GRANULES = HEAP_SIZE / GRANULE,
    STRIDE = 4, /* A wide access is recorded at one byte in so many. */
    RUBBISH = 0xa5,
};

struct byte {
    uint32_t run; /* The rest is void if this is an earlier one. */
    uint32_t place;
    struct moments read;
    int16_t written, writer;
};

struct block {
    size_t begin, end;
    bool live;
    struct moments used;
    int16_t allocator, allocated; /* A thread, and its moment. */
};

static alignas(4096) char heap[HEAP_SIZE];
static struct byte bytes[STRIDE][HEAP_SIZE / STRIDE]; /* So the aligned ones lie together. */
static struct block blocks[GRANULES];                 /* At their first granules. */
static struct block *owners[GRANULES];
static size_t heap_used, blocks_in_use;
static uint32_t run;

void races_reset(void) {
    run++;
    heap_used = blocks_in_use = 0;
}

static inline void byte_check(struct byte *byte, enum access access, uintptr_t place) {
    const struct moments *known = &known_by[this_thread].happened;
    if (byte->run != run) {
        *byte = (struct byte){.run = run};
    }
    REQUIRE(byte->written <= known->of[byte->writer] &&
                (access != ACCESS_WRITE || !moments_exceed(&byte->read, known)),
            "data race at @%" PRIxPTR ", last used at @%" PRIx32, place, byte->place);
    byte->place = (uint32_t)place;
    if (access == ACCESS_WRITE) {
        byte->writer = (int16_t)this_thread;
        byte->written = known->of[this_thread];
    } else {
        byte->read.of[this_thread] = known->of[this_thread];
    }
}

bool heap_contains(const volatile void *address) {
    return (uintptr_t)address - (uintptr_t)heap < HEAP_SIZE;
}

void races_check(const volatile void *address, size_t size, enum access access, uintptr_t place) {
    if (!heap_contains(address)) {
        return;
    }
    const size_t offset = (uintptr_t)address - (uintptr_t)heap;
    struct block *block = offset < heap_used ? owners[offset / GRANULE] : NULL;
    REQUIRE(block != NULL && offset + size <= block->end, "overflow at @%" PRIxPTR, place);
    REQUIRE(block->live, "use after free at @%" PRIxPTR, place);
    REQUIRE(block->allocated <= known_by[this_thread].happened.of[block->allocator],
            "data race at @%" PRIxPTR " with the block's allocation", place);
    block->used.of[this_thread] = moment_now();
    for (size_t i = 0; i < size; i += STRIDE) {
        byte_check(&bytes[offset % STRIDE][(offset + i) / STRIDE], access, place);
    }
}

void *heap_allocate(size_t size, size_t alignment) {
    while ((uintptr_t)&heap[heap_used] % alignment != 0) {
        owners[heap_used / GRANULE] = NULL;
        heap_used += GRANULE;
    }
    const size_t granules = size / GRANULE + 1;
    REQUIRE(heap_used + granules * GRANULE <= HEAP_SIZE, "the simulated heap is full");
    struct block *block = &blocks[heap_used / GRANULE];
    *block = (struct block){.begin = heap_used,
                            .end = heap_used + size,
                            .live = true,
                            .allocator = (int16_t)this_thread,
                            .allocated = moment_now()};
    for (size_t i = 0; i < granules; i++) {
        owners[heap_used / GRANULE + i] = block;
    }
    heap_used += granules * GRANULE;
    blocks_in_use++;
    return memset(&heap[block->begin], RUBBISH, size);
}

void *heap_allocate_lasting(size_t size, size_t alignment) {
    void *memory = heap_allocate(size, alignment);
    blocks_in_use--;
    return memory;
}

void heap_free(void *memory, size_t size) {
    const size_t offset = (uintptr_t)memory - (uintptr_t)heap;
    struct block *block = offset < heap_used ? owners[offset / GRANULE] : NULL;
    REQUIRE(block != NULL && block->live && block->begin == offset && block->end == offset + size,
            "a free of %zu bytes that are not a live block", size);
    REQUIRE(!moments_exceed(&block->used, &known_by[this_thread].happened),
            "a free of %zu bytes races with their use by another thread", size);
    block->live = false;
    blocks_in_use--;
    memset(memory, RUBBISH, size);
}

size_t heap_blocks_in_use(void) {
    return blocks_in_use;
}
