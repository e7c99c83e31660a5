/* Threads, on pthreads. */
#include "platform/thread.h"

#include <pthread.h>
#include <signal.h>

#include "platform/clock.h"
#include "platform/park.h"

enum { PHASE_NEW, PHASE_RUNNING, PHASE_RETURNED };
#define RESPAWN_RETRY (10 * TIME_MS)

static void *thread_main(void *context);

/* A new thread inherits its creator's mask, so there is no moment at which it takes a signal.
 * Faults stay unblocked, for the host's crash handler. */
static int thread_spawn(struct thread *thread) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigdelset(&blocked, faults[i]);
    }

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = 0;
    if (thread->stack_size != 0) {
        error = pthread_attr_setstacksize(&attributes, thread->stack_size);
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
    if (atomic_load(&thread->phase) == PHASE_RUNNING) {
        pthread_join((pthread_t)thread->handle, NULL); /* The thread that this one replaces. */
    }
    thread->handle = (uintptr_t)pthread_self();
    pthread_setname_np(pthread_self(), thread->name);
    phase_enter(thread, PHASE_RUNNING);

    pthread_cleanup_push(thread_respawn, thread);
    thread->body(thread->context);
    pthread_cleanup_pop(0);

    phase_enter(thread, PHASE_RETURNED);
    return NULL;
}

int thread_start(struct thread *thread) {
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

void thread_guard(void (*body)(void *context), void (*cleanup)(void *context), void *context) {
    pthread_cleanup_push(cleanup, context);
    body(context);
    pthread_cleanup_pop(0);
}
