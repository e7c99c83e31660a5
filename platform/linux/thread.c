/* Threads, on pthreads. */
#include "platform/thread.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/mask.h"
#include "platform/linux/scheduling.h"
#include "platform/park.h"

enum { PHASE_NEW, PHASE_RUNNING, PHASE_RETURNED };
#define RESPAWN_RETRY (10 * TIME_MS)

static void *thread_main(void *context);

static int thread_locals_add(struct dl_phdr_info *object, size_t size, void *total) {
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_TLS) {
            *(size_t *)total += object->dlpi_phdr[i].p_memsz + 4 * object->dlpi_phdr[i].p_align;
        }
    }
    return 0;
}

/* glibc takes a thread's record and its thread-locals out of its stack, with a few roundings to
 * their alignment. Their size is fixed when the program starts. */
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

/* A new thread inherits its creator's mask, so there is no moment at which it takes a signal. */
static int thread_spawn(struct thread *thread) {
    const sigset_t blocked = mask_for_thread(thread->host_mask);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = 0;
    if (thread->stack_size != 0) {
        const size_t size = thread->stack_size + stack_overhead();
        error = size < thread->stack_size ? EINVAL : pthread_attr_setstacksize(&attributes, size);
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
    pthread_setname_np(pthread_self(), thread->name);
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
