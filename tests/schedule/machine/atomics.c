/* Every atomic access is a step. A store that is not sequentially consistent may wait in its
 * thread's buffer while later loads pass it, as on x86; nothing else is reordered. Happens-before
 * follows the orderings that the source asks for. */
#include "tests/schedule/machine/atomics.h"

#include <string.h>

#include "tests/schedule/machine/races.h"
#include "tests/schedule/machine/random.h"

enum { LOCATIONS = 1 << 12, BUFFERED_MOST = 8 };

struct location {
    uint32_t run; /* It is vacant if this is an earlier one. */
    const void *address;
    struct knowledge published;
};

struct store {
    void *address;
    size_t size;
    uint64_t value;
    struct knowledge published;
};

static struct location locations[LOCATIONS];
static uint32_t run;
static struct buffer {
    int count;
    struct store stores[BUFFERED_MOST];
} buffers[THREADS_MOST];

void atomics_reset(void) {
    run++;
}

static struct knowledge *published_at(const void *address) {
    size_t i = random_mix((uintptr_t)address) % LOCATIONS;
    while (locations[i].run == run && locations[i].address != address) {
        i = (i + 1) % LOCATIONS;
    }
    if (locations[i].run != run) {
        locations[i] = (struct location){.run = run, .address = address};
    }
    return &locations[i].published;
}

static bool acquires(int order) {
    return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE;
}

static bool releases(int order) {
    return order >= __ATOMIC_RELEASE;
}

/* Little-endian, as are the stores. */
static inline uint64_t value_at(const void *address, size_t size) {
    uint64_t value = 0;
    memcpy(&value, address, size);
    return value;
}

void atomics_flush(void) {
    struct buffer *buffer = &buffers[this_thread];
    for (int i = 0; i < buffer->count; i++) {
        const struct store *store = &buffer->stores[i];
        memcpy(store->address, &store->value, store->size);
        *published_at(store->address) = store->published;
    }
    buffer->count = 0;
}

/* The threads that run during the step may or may not see the buffered stores. */
static void step_buffered(uintptr_t place) {
    if (buffers[this_thread].count > 0 && by_chance(2)) {
        atomics_flush();
    }
    step(place);
}

void system_call(uintptr_t place) {
    step_buffered(place);
    atomics_flush();
}

static void begin(const void *address, size_t size, uintptr_t place) {
    step_buffered(place);
    races_check(address, size, ACCESS_ATOMIC, place);
}

static inline uint64_t load(const void *address, size_t size, int order, uintptr_t place) {
    begin(address, size, place);
    const struct buffer *buffer = &buffers[this_thread];
    for (int i = buffer->count - 1; i >= 0; i--) {
        if (buffer->stores[i].address == address) {
            return buffer->stores[i].value;
        }
    }
    if (acquires(order)) {
        races_acquire(published_at(address));
    }
    return value_at(address, size);
}

static void store(void *address, size_t size, uint64_t value, int order, uintptr_t place) {
    begin(address, size, place);
    struct buffer *buffer = &buffers[this_thread];
    struct store *store = &buffer->stores[buffer->count++];
    *store = (struct store){.address = address, .size = size, .value = value};
    if (releases(order)) {
        races_release(&store->published);
    }
    if (order == __ATOMIC_SEQ_CST || buffer->count == BUFFERED_MOST || !heap_contains(address)) {
        atomics_flush();
    }
}

/* The two halves of a read-modify-write. */
static inline uint64_t read_half(const void *address, size_t size, uintptr_t place) {
    begin(address, size, place);
    atomics_flush();
    return value_at(address, size);
}

static inline void write_half(void *address, size_t size, uint64_t value, int order) {
    struct knowledge *published = published_at(address);
    if (acquires(order)) {
        races_acquire(published);
    }
    if (releases(order)) {
        races_release(published);
    }
    memcpy(address, &value, size);
}

static inline bool compare_exchange(void *address, size_t size, void *expected, uint64_t value,
                                    int order, int failure_order, uintptr_t place) {
    const uint64_t old = read_half(address, size, place);
    if (old == value_at(expected, size)) {
        write_half(address, size, value, order);
        return true;
    }
    if (acquires(failure_order)) {
        races_acquire(published_at(address));
    }
    memcpy(expected, &old, size);
    return false;
}

/* NOLINTBEGIN: the compiler chooses these names, and the macros' arguments are not expressions. */
#define HOOK(result, name, ...)                                                                    \
    result __tsan_##name(__VA_ARGS__);                                                             \
    result __tsan_##name(__VA_ARGS__)

#define MODIFY(bits, name, result)                                                                 \
    HOOK(uint##bits##_t, atomic##bits##_##name, void *address, uint##bits##_t value, int order) {  \
        const uint64_t old = read_half(address, bits / 8, CALLER);                                 \
        write_half(address, bits / 8, result, order);                                              \
        return (uint##bits##_t)old;                                                                \
    }

#define COMPARE(bits, name)                                                                        \
    HOOK(bool, atomic##bits##_##name, void *address, void *expected, uint##bits##_t value,         \
         int order, int failure_order) {                                                           \
        return compare_exchange(address, bits / 8, expected, value, order, failure_order, CALLER); \
    }

#define ATOMICS(bits)                                                                              \
    HOOK(uint##bits##_t, atomic##bits##_load, const void *address, int order) {                    \
        return (uint##bits##_t)load(address, bits / 8, order, CALLER);                             \
    }                                                                                              \
    HOOK(void, atomic##bits##_store, void *address, uint##bits##_t value, int order) {             \
        store(address, bits / 8, value, order, CALLER);                                            \
    }                                                                                              \
    MODIFY(bits, exchange, value)                                                                  \
    MODIFY(bits, fetch_add, old + value)                                                           \
    MODIFY(bits, fetch_sub, old - value)                                                           \
    MODIFY(bits, fetch_or, old | value)                                                            \
    MODIFY(bits, fetch_and, (old & value))                                                         \
    COMPARE(bits, compare_exchange_strong)                                                         \
    COMPARE(bits, compare_exchange_weak)

#define PLAIN(size)                                                                                \
    HOOK(void, read##size, const void *address) {                                                  \
        races_check(address, size, ACCESS_READ, CALLER);                                           \
    }                                                                                              \
    HOOK(void, write##size, void *address) {                                                       \
        races_check(address, size, ACCESS_WRITE, CALLER);                                          \
    }

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)
PLAIN(1)
PLAIN(2)
PLAIN(4)
PLAIN(8)
PLAIN(16)

HOOK(void, read_range, const void *address, size_t size) {
    races_check(address, size, ACCESS_READ, CALLER);
}

HOOK(void, write_range, void *address, size_t size) {
    races_check(address, size, ACCESS_WRITE, CALLER);
}

HOOK(void, init, void) {
}
/* NOLINTEND */
