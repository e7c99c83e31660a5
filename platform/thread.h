/* The library's own threads, and surviving user code that ends the thread it runs on. */
#ifndef PLATFORM_THREAD_H
#define PLATFORM_THREAD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/compiler.h"

#if defined(__EXCEPTIONS) && defined(__GLIBC__)
#define THREAD_GUARD_INLINE 1
#include <pthread.h>
#else
#define THREAD_GUARD_INLINE 0
#endif

/* Added to a stack, for the frames between a thread's start and the host's code. */
enum { THREAD_OWN_STACK = 32 * 1024 };

enum { THREAD_CPU_WORDS = 16 };

/* What decides when and where the system runs a thread. */
struct scheduling {
    int32_t policy, priority, nice;
    uint64_t cpus[THREAD_CPU_WORDS];
};

/* The caller fills in the first five fields and zeroes the rest. */
struct thread {
    const char *name;
    size_t stack_size; /* Left for the host's code. 0: the system's size. */
    void (*body)(void *context);
    void *context;
    const struct thread *sibling; /* Unless null, it is as if that one's creator started this. */
    uint64_t host_mask;           /* The signals that a child forked here blocks. */
    struct scheduling scheduling; /* What it inherited from its creator. */
    uintptr_t handle;             /* Of the system's thread now in `body`, which writes it. */
    _Atomic uint32_t phase;       /* 0 until started. */
};

/* Runs `body` on a new thread that takes no asynchronous signal but a profiler's. If `body` ends
 * the thread instead of returning, it is run again on another, which is scheduled as the first one
 * was at its start. Returns 0 or a negative errno. */
int thread_start(struct thread *thread);

/* Whether the calling thread may have a lower priority than `sibling` started with. A thread that
 * it starts inherits that priority, and may then lack the right to raise it. */
bool thread_is_outranked_by(const struct thread *sibling);

/* Blocks until `body` has returned. Does nothing if the thread never started. */
void thread_join(struct thread *thread);

/* Calls `body`, and `cleanup` if the thread ends inside it. Guards nest. Under -fexceptions glibc's
 * is an entry in the unwinding tables, which costs nothing once it is inlined. */
#if THREAD_GUARD_INLINE
HOT void thread_guard(void (*body)(void *context), void (*cleanup)(void *context), void *context) {
    pthread_cleanup_push(cleanup, context);
    body(context);
    pthread_cleanup_pop(0);
}
#else
void thread_guard(void (*body)(void *context), void (*cleanup)(void *context), void *context);
#endif

#endif
