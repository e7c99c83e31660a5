/* What the library tells ThreadSanitizer and LeakSanitizer, which see neither its atomics nor its
 * own allocator. Each function does nothing unless the program has that sanitizer's runtime. */
#ifndef PLATFORM_SANITIZER_H
#define PLATFORM_SANITIZER_H

#include <stdbool.h>

#include "platform/compiler.h"

/* The hooks are left out if the library itself is compiled with ThreadSanitizer, which then sees
 * the real orderings. The library's own tests leave them out with NO_SANITIZER_HOOKS, since the
 * hooks would turn the shortcuts off and hide the library's leaks. */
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

/* These tell ThreadSanitizer that what precedes a sanitizer_release happens before what follows a
 * later sanitizer_acquire of the same key. A key is any address that is aligned to 8 bytes; the
 * memory there is not accessed. */
static inline void sanitizer_release(MAYBE_UNUSED const void *key) {
    RUNTIME_CALL(tsan_release, tsan_release(key));
}

static inline void sanitizer_acquire(MAYBE_UNUSED const void *key) {
    RUNTIME_CALL(tsan_acquire, tsan_acquire(key));
}

/* ThreadSanitizer ignores the calling thread's accesses between these two calls, which may nest.
 * It would otherwise report the library's calls of memcpy or free as races, since it sees those but
 * not the library's locks. Telling it of the locks instead would hide the host's own races. */
static inline void sanitizer_ignore_begin(void) {
    RUNTIME_CALL(tsan_acquire, tsan_hide("", 0));
}

static inline void sanitizer_ignore_end(void) {
    RUNTIME_CALL(tsan_acquire, tsan_show("", 0));
}

/* Between these two calls LeakSanitizer scans the block for pointers, so that it does not report a
 * timer's argument as leaked. */
static inline void sanitizer_add_root(MAYBE_UNUSED const void *block, MAYBE_UNUSED size_t size) {
    RUNTIME_CALL(lsan_add, lsan_add(block, size));
}

static inline void sanitizer_drop_root(MAYBE_UNUSED const void *block, MAYBE_UNUSED size_t size) {
    RUNTIME_CALL(lsan_drop, lsan_drop(block, size));
}

#endif
