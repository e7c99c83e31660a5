/* Starting the library's own threads, and cleaning up when the host's code ends a thread. */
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

/* The bytes that are added to a stack for the library's own frames, below the host's code. */
enum { THREAD_OWN_STACK = 32 * 1024 };

enum { THREAD_CPU_WORDS = 16, SIGNAL_MASK_WORDS = 16 };

/* Holds a sigset_t, so that the layers above need not include the system's header. */
struct signal_mask {
    uint64_t words[SIGNAL_MASK_WORDS];
};

/* What decides when and where the system runs a thread. */
struct scheduling {
    int32_t policy, priority, nice;
    uint64_t cpus[THREAD_CPU_WORDS];
};

struct thread {
    /* The caller fills in these fields. */
    const char *name;
    size_t stack_size; /* How much stack is left for the host's code, or 0 for the system's size. */
    void (*body)(void *context);
    void *context;
    /* Null, or a thread that was started earlier. This thread then takes the signal mask and the
     * scheduling that the earlier one inherited, instead of the calling thread's. */
    const struct thread *sibling;

    /* The caller zeroes these. */
    struct signal_mask host_mask; /* The signals that a child blocks if this thread forks it. */
    struct scheduling scheduling; /* What the thread inherited from its creator. */
    uintptr_t handle;             /* The system's handle of the thread that is now in `body`. */
    _Atomic uint32_t phase;       /* How far the thread has got: 0 until it has started. */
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

/* Calls `body`, and calls `cleanup` only if the thread ends inside `body`. These calls may nest.
 * With glibc and -fexceptions the clean-up is just an entry in the unwinding tables, so there the
 * function is inline, and costs nothing. */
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
