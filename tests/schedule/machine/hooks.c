/* The calls into which -fsanitize=thread turns each memory access. The machine answers them, not
 * the sanitizer. */
#include "tests/schedule/machine/atomics.h"
#include "tests/schedule/machine/races.h"

/* NOLINTBEGIN: the compiler chooses these names, and the macros' arguments are not expressions. */
#define HOOK(result, name, ...)                                                                    \
    result __tsan_##name(__VA_ARGS__);                                                             \
    result __tsan_##name(__VA_ARGS__)

#define ACCESS(bits) (&(const struct atomic_access){address, bits / 8, order, CALLER})

#define MODIFY(bits, name, result)                                                                 \
    HOOK(uint##bits##_t, atomic##bits##_##name, void *address, uint##bits##_t value, int order) {  \
        const struct atomic_access *access = ACCESS(bits);                                         \
        const uint64_t old = atomics_read_latest(access);                                          \
        atomics_modify(access, result);                                                            \
        return (uint##bits##_t)old;                                                                \
    }

#define COMPARE(bits, name, is_weak)                                                               \
    HOOK(bool, atomic##bits##_##name, void *address, void *expected, uint##bits##_t value,         \
         int order, int failure_order) {                                                           \
        return atomics_compare_exchange(ACCESS(bits), expected, value, failure_order, is_weak);    \
    }

#define ATOMICS(bits)                                                                              \
    HOOK(uint##bits##_t, atomic##bits##_load, void *address, int order) {                          \
        return (uint##bits##_t)atomics_load(ACCESS(bits));                                         \
    }                                                                                              \
    HOOK(void, atomic##bits##_store, void *address, uint##bits##_t value, int order) {             \
        atomics_store(ACCESS(bits), value);                                                        \
    }                                                                                              \
    MODIFY(bits, exchange, value)                                                                  \
    MODIFY(bits, fetch_add, old + value)                                                           \
    MODIFY(bits, fetch_sub, old - value)                                                           \
    MODIFY(bits, fetch_or, old | value)                                                            \
    MODIFY(bits, fetch_and, (old & value))                                                         \
    COMPARE(bits, compare_exchange_strong, false)                                                  \
    COMPARE(bits, compare_exchange_weak, true)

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

HOOK(void, atomic_thread_fence, int order) {
    atomics_fence(order, CALLER);
}

HOOK(void, read_range, const void *address, size_t size) {
    races_check(address, size, ACCESS_READ, CALLER);
}

HOOK(void, write_range, void *address, size_t size) {
    races_check(address, size, ACCESS_WRITE, CALLER);
}

HOOK(void, init, void) {
}
/* NOLINTEND */
