/* Each byte of the heap remembers its last write and reads, and each block its last users. */
#include "tests/schedule/machine/races.h"

#include <inttypes.h>
#include <stdalign.h>
#include <string.h>

#include "tests/schedule/machine/atomics.h"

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
    struct knowledge read;
    uint16_t written, writer;
};

struct block {
    size_t begin, end;
    bool live;
    struct knowledge used;
};

static alignas(4096) char heap[HEAP_SIZE];
static struct byte bytes[HEAP_SIZE];
static struct block blocks[GRANULES]; /* At their first granules. */
static struct block *owners[GRANULES];
static size_t heap_used, blocks_in_use;
static struct knowledge threads[THREADS_MOST];
static uint32_t run;

void races_reset(void) {
    run++;
    heap_used = blocks_in_use = 0;
    memset(threads, 0, sizeof threads);
}

void knowledge_merge(struct knowledge *into, const struct knowledge *from) {
    for (int i = 0; i < THREADS_MOST; i++) {
        into->of[i] = into->of[i] > from->of[i] ? into->of[i] : from->of[i];
    }
}

void races_release(struct knowledge *into) {
    knowledge_merge(into, &threads[this_thread]);
    threads[this_thread].of[this_thread]++;
}

void races_acquire(const struct knowledge *from) {
    knowledge_merge(&threads[this_thread], from);
}

void races_fork(int child) {
    races_release(&threads[child]);
    threads[child].of[child] = 1;
}

void races_join(int child) {
    races_acquire(&threads[child]);
}

/* A thread whose moment in `moments` did not happen before now, or -1. */
static int unordered_in(const struct knowledge *moments) {
    for (int i = 0; i < THREADS_MOST; i++) {
        if (moments->of[i] > threads[this_thread].of[i]) {
            return i;
        }
    }
    return -1;
}

static void byte_check(struct byte *byte, enum access access, uintptr_t place) {
    const struct knowledge *known = &threads[this_thread];
    if (byte->run != run) {
        *byte = (struct byte){.run = run};
    }
    REQUIRE(byte->written <= known->of[byte->writer] &&
                (access != ACCESS_WRITE || unordered_in(&byte->read) < 0),
            "data race at @%" PRIxPTR ", last used at @%" PRIx32, place, byte->place);
    byte->place = (uint32_t)place;
    if (access == ACCESS_WRITE) {
        byte->writer = (uint16_t)this_thread;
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
    block->used.of[this_thread] = threads[this_thread].of[this_thread];
    for (size_t i = 0; i < size; i += STRIDE) {
        byte_check(&bytes[offset + i], access, place);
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
    *block = (struct block){.begin = heap_used, .end = heap_used + size, .live = true};
    for (size_t i = 0; i < granules; i++) {
        owners[heap_used / GRANULE + i] = block;
    }
    heap_used += granules * GRANULE;
    blocks_in_use++;
    return memset(&heap[block->begin], RUBBISH, size);
}

void heap_free(void *memory, size_t size) {
    atomics_flush();
    const size_t offset = (uintptr_t)memory - (uintptr_t)heap;
    struct block *block = offset < heap_used ? owners[offset / GRANULE] : NULL;
    REQUIRE(block != NULL && block->live && block->begin == offset && block->end == offset + size,
            "a free of %zu bytes that are not a live block", size);
    const int user = unordered_in(&block->used);
    REQUIRE(user < 0, "a free of %zu bytes races with their use by thread %d", size, user);
    block->live = false;
    blocks_in_use--;
    memset(memory, RUBBISH, size);
}

size_t heap_blocks_in_use(void) {
    return blocks_in_use;
}
