/* The library's threads, on pthreads. A thread that the host's code ends, by pthread_exit or by
 * cancellation, starts its own replacement from a clean-up handler. */
#include "platform/thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/park.h"
#include "platform/unix/mask.h"
#include "platform/unix/scheduling.h"
#include "platform/unix/system.h"

#if defined(__linux__)
#include <link.h>
#endif

/* The values of thread.phase. It stays PHASE_RUNNING while one thread replaces another. */
enum { PHASE_NEW, PHASE_RUNNING, PHASE_RETURNED };
#define RESPAWN_RETRY (10 * TIME_MS)

static void *thread_main(void *context);

#if defined(__linux__)
static int thread_locals_add(struct dl_phdr_info *object, size_t size, void *total) {
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_TLS) {
            *(size_t *)total += object->dlpi_phdr[i].p_memsz + 4 * object->dlpi_phdr[i].p_align;
        }
    }
    return 0;
}

/* How much of a stack the host's code cannot use. glibc takes its own data about a thread, and the
 * program's thread-locals, out of the stack, and rounds up to their alignment a few times. The size
 * of those thread-locals is fixed when the program starts. */
static size_t stack_overhead(void) {
    static _Atomic size_t known;
    size_t overhead = atomic_load(&known);
    if (overhead == 0) {
        overhead = THREAD_OWN_STACK + (size_t)sysconf(_SC_THREAD_STACK_MIN);
        dl_iterate_phdr(thread_locals_add, &overhead);
        atomic_store(&known, overhead);
    }
    return overhead;
}
#else
static size_t stack_overhead(void) {
    return THREAD_OWN_STACK;
}
#endif

/* Asks for a stack that leaves `usable` bytes to the host's code. macOS takes only whole pages. */
static int stack_request(pthread_attr_t *attributes, size_t usable) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t size = (usable + stack_overhead() + page - 1) / page * page;
    return size < usable ? EINVAL : pthread_attr_setstacksize(attributes, size);
}

/* The calling thread blocks the signals while it creates the new thread, which inherits that mask.
 * So there is no moment at which the new thread could take one of the host's signals. */
static int thread_spawn(struct thread *thread) {
    const sigset_t blocked = mask_for_thread(&thread->host_mask);
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error != 0) {
        return -error;
    }
    if (thread->stack_size != 0) {
        error = stack_request(&attributes, thread->stack_size);
    }
    if (error == 0) {
        sigset_t original;
        pthread_t spawned;
        pthread_sigmask(SIG_SETMASK, &blocked, &original);
        error = pthread_create(&spawned, &attributes, thread_main, thread);
        pthread_sigmask(SIG_SETMASK, &original, NULL);
    }
    pthread_attr_destroy(&attributes);
    return -error;
}

/* Runs on a thread that is ending inside its body. It tries until there is a replacement. */
static void thread_respawn(void *context) {
    struct thread *thread = context;
    while (thread_spawn(thread) != 0) {
        park_wait(&thread->phase, PHASE_RUNNING, time_limit(RESPAWN_RETRY));
    }
}

static void phase_enter(struct thread *thread, uint32_t phase) {
    atomic_store(&thread->phase, phase);
    park_wake_all(&thread->phase);
}

/* Blocks until the thread has left `phase`. */
static void phase_outlast(struct thread *thread, uint32_t phase) {
    while (atomic_load(&thread->phase) == phase) {
        park_wait(&thread->phase, phase, TIME_NEVER);
    }
}

static void *thread_main(void *context) {
    struct thread *thread = context;
    const bool is_replacement = atomic_load(&thread->phase) == PHASE_RUNNING;
    if (is_replacement) {
        pthread_join((pthread_t)thread->handle, NULL); /* The thread that this one replaces. */
    }
    if (is_replacement || thread->sibling != NULL) {
        scheduling_restore(&(thread->sibling != NULL ? thread->sibling : thread)->scheduling);
    } else {
        thread->scheduling = scheduling_read();
    }
    thread->handle = (uintptr_t)pthread_self();
    mask_attach(&thread->host_mask);
    system_name_thread(thread->name);
    phase_enter(thread, PHASE_RUNNING);

    pthread_cleanup_push(thread_respawn, thread);
    thread->body(thread->context);
    pthread_cleanup_pop(0);

    phase_enter(thread, PHASE_RETURNED);
    return NULL;
}

int thread_start(struct thread *thread) {
    thread->host_mask = thread->sibling != NULL ? thread->sibling->host_mask : mask_of_host();
    const int error = thread_spawn(thread);
    if (error == 0) {
        phase_outlast(thread, PHASE_NEW);
    }
    return error;
}

bool thread_is_outranked_by(const struct thread *sibling) {
    const struct scheduling own = scheduling_read();
    const struct scheduling *other = &sibling->scheduling;
    return own.nice > other->nice || own.policy != other->policy || own.priority < other->priority;
}

void thread_join(struct thread *thread) {
    if (atomic_load(&thread->phase) != PHASE_NEW) {
        phase_outlast(thread, PHASE_RUNNING);
        pthread_join((pthread_t)thread->handle, NULL);
    }
}

#if !THREAD_GUARD_INLINE
void thread_guard(void (*body)(void *context), void (*cleanup)(void *context), void *context) {
    pthread_cleanup_push(cleanup, context);
    body(context);
    pthread_cleanup_pop(0);
}
#endif
