/* What the library asks of the compiler and the processor beyond C11. */
#ifndef PLATFORM_COMPILER_H
#define PLATFORM_COMPILER_H

#include <stdalign.h>
#include <stddef.h>
#include <stdint.h> /* Also defines __GLIBC__. */

enum { CACHE_LINE = 64 };

#if defined(__ELF__)
#define PUBLIC __attribute__((visibility("default")))
#else
#define PUBLIC
#endif

/* One load, in the shared library too, where the default model calls the dynamic linker. Only glibc
 * keeps room for that in a library that dlopen loads. */
#if defined(__GLIBC__)
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define THREAD_LOCAL _Thread_local
#endif

/* For a pointer to one. UBSan's test of it for null would rely on an addition that the linker
 * rewrites, and fail at random. */
#define THREAD_LOCAL_ADDRESS(pointer) __asm__("" : "+r"(pointer))

/* For the steps of arming, cancelling and firing, whose state must stay in registers. */
#define HOT static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The struct of `type` whose `member` is at `pointer`. */
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

enum { WORD_BITS = 64 };

/* The numbers of the lowest and the highest set bit. `bits` is not 0. */
static inline uint32_t bit_lowest(uint64_t bits) {
    return (uint32_t)__builtin_ctzll(bits);
}

static inline uint32_t bit_highest(uint64_t bits) {
    return WORD_BITS - 1 - (uint32_t)__builtin_clzll(bits);
}

static inline uint64_t bit_at(uint32_t number) {
    return UINT64_C(1) << number % WORD_BITS;
}

/* Starts taking a cache line from whichever core has it. On x86-64 the builtin would only share it,
 * unless the build names a processor. */
static inline void prefetch_to_write(const void *address) {
#if defined(__x86_64__)
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Tells the processor that this is a busy-wait. */
static inline void cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
