/* What the library asks of the compiler and the processor beyond C11. */
#ifndef PLATFORM_COMPILER_H
#define PLATFORM_COMPILER_H

#include <stdalign.h>
#include <stddef.h>
#include <stdint.h> /* Also defines __GLIBC__. */

enum { CACHE_LINE = 64 };

/* For 32-bit x86, gcc before version 11 aligned a 64-bit atomic field to only 4 bytes. Such a field
 * could straddle two cache lines, where its loads and stores are not atomic. */
struct atomic_field {
    char before;
    _Atomic uint64_t value;
};
_Static_assert(offsetof(struct atomic_field, value) == 8, "this target needs gcc 11");

/* Marks a function of the API, which a shared library exports. */
#if defined(__ELF__) || defined(__APPLE__)
#define PUBLIC __attribute__((visibility("default")))
#else
#define PUBLIC
#endif

/* In a shared library, each use of a thread-local calls the dynamic linker by default. The model
 * "initial-exec" makes it one load instead, but only glibc supports that model under dlopen. */
#if defined(__GLIBC__)
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define THREAD_LOCAL _Thread_local
#endif

/* Hides from the compiler that `pointer` points to a thread-local. Otherwise UBSan's check for null
 * would test the flags of an addition that the linker rewrites, and would fail at random. */
#define THREAD_LOCAL_ADDRESS(pointer) __asm__("" : "+r"(pointer))

/* HOT marks the steps of arming, cancelling and firing. They are always inlined, so that their
 * state stays in registers. */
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

/* The numbers of the lowest and the highest set bit. `bits` must not be 0. */
static inline uint32_t bit_lowest(uint64_t bits) {
    return (uint32_t)__builtin_ctzll(bits);
}

static inline uint32_t bit_highest(uint64_t bits) {
    return WORD_BITS - 1 - (uint32_t)__builtin_clzll(bits);
}

static inline uint64_t bit_at(uint32_t number) {
    return UINT64_C(1) << number % WORD_BITS;
}

/* Starts fetching a cache line for writing. On x86-64 the compiler's builtin would fetch it only
 * for reading, unless the build names a processor that has this instruction. */
static inline void prefetch_to_write(const void *address) {
#if defined(__x86_64__)
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Tells the processor that the calling thread is in a busy-wait. */
static inline void cpu_relax(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__) || (defined(__ARM_ARCH) && __ARM_ARCH >= 7)
    __asm__ volatile("yield");
#endif
}

#endif
