/* What the library asks of the compiler and the processor beyond C11. */
#ifndef PLATFORM_COMPILER_H
#define PLATFORM_COMPILER_H

#include <stdalign.h>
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

/* For the steps of arming, cancelling and firing, whose state must stay in registers. */
#define HOT static inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Tells the processor that this is a busy-wait. */
static inline void cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
