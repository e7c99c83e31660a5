/* What the library tells ThreadSanitizer and LeakSanitizer, which see neither its atomics nor its
 * own allocator. Each function does nothing unless the program has that sanitizer's runtime. */
#ifndef PLATFORM_SANITIZER_H
#define PLATFORM_SANITIZER_H

#include <stdbool.h>

#include "platform/compiler.h"

/* An instrumented library shows ThreadSanitizer its real orderings. The library's own tests define
 * NO_SANITIZER_HOOKS, so that they run the shortcuts and find its leaks. */
#if defined(__ELF__) && !defined(__SANITIZE_THREAD__) && !defined(NO_SANITIZER_HOOKS)
#define RUNTIME_SYMBOL(name) __attribute__((weakref(name)))
#define RUNTIME_HAS(function) UNLIKELY((function) != NULL)
#define RUNTIME_CALL(witness, call) (RUNTIME_HAS(witness) ? (call) : (void)0)
static void tsan_acquire(const void *key) RUNTIME_SYMBOL("__tsan_acquire");
static void tsan_release(const void *key) RUNTIME_SYMBOL("__tsan_release");
static void tsan_hide(const char *file, int line) RUNTIME_SYMBOL("AnnotateIgnoreWritesBegin");
static void tsan_show(const char *file, int line) RUNTIME_SYMBOL("AnnotateIgnoreWritesEnd");
static void lsan_add(const void *at, size_t size) RUNTIME_SYMBOL("__lsan_register_root_region");
static void lsan_drop(const void *at, size_t size) RUNTIME_SYMBOL("__lsan_unregister_root_region");
#else
#define RUNTIME_HAS(function) false
#define RUNTIME_CALL(witness, call) (void)0
#endif

#define MAYBE_UNUSED __attribute__((unused))

static inline bool sanitizer_is_present(void) {
    return RUNTIME_HAS(tsan_acquire) || RUNTIME_HAS(lsan_add);
}

/* What precedes a release happens before what follows a later acquire of the same key. A key is any
 * address that is aligned to 8 bytes, and is not accessed. */
static inline void sanitizer_release(MAYBE_UNUSED const void *key) {
    RUNTIME_CALL(tsan_release, tsan_release(key));
}

static inline void sanitizer_acquire(MAYBE_UNUSED const void *key) {
    RUNTIME_CALL(tsan_acquire, tsan_acquire(key));
}

/* ThreadSanitizer sees even uninstrumented code call memcpy or free. Between these two, which nest,
 * it ignores the thread's accesses. Showing it our locks instead would hide the program's races. */
static inline void sanitizer_ignore_begin(void) {
    RUNTIME_CALL(tsan_acquire, tsan_hide("", 0));
}

static inline void sanitizer_ignore_end(void) {
    RUNTIME_CALL(tsan_acquire, tsan_show("", 0));
}

/* Between these two, what the block points to has not leaked. */
static inline void sanitizer_add_root(MAYBE_UNUSED const void *block, MAYBE_UNUSED size_t size) {
    RUNTIME_CALL(lsan_add, lsan_add(block, size));
}

static inline void sanitizer_drop_root(MAYBE_UNUSED const void *block, MAYBE_UNUSED size_t size) {
    RUNTIME_CALL(lsan_drop, lsan_drop(block, size));
}

#endif
