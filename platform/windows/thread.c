/* The library's threads, on CreateThread. On Windows thread.handle is written by the creating
 * thread, not by the new one. */
#include "platform/thread.h"

#include <errno.h>

#include "platform/clock.h"
#include "platform/park.h"
#include "platform/windows/win32.h"

enum { BODY_UNFINISHED = 1, BODY_RETURNED, NAME_MOST = 16, REPLACE_RETRY_MS = 10 };

typedef HRESULT(WINAPI *describer)(HANDLE thread, PCWSTR description);

static DWORD WINAPI thread_main(void *context);

/* SetThreadDescription, or null. It is looked up at run time, since a version of Windows that lacks
 * it would not load a program that imports it. Relaxed: every writer writes the same value. */
static _Atomic describer set_description;

/* The lookup takes the loader lock. So a thread that is exiting must not make it for its
 * replacement: a starting thread may hold that lock, and be waiting for the exit. */
static void describer_find(void) {
    const FARPROC found =
        GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "SetThreadDescription");
    atomic_store_explicit(&set_description, (describer)(void (*)(void))found, memory_order_relaxed);
}

static void thread_name(HANDLE thread, const char *name) {
    const describer describe = atomic_load_explicit(&set_description, memory_order_relaxed);
    WCHAR wide[NAME_MOST] = {0};
    MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, NAME_MOST - 1);
    if (describe != NULL) {
        describe(thread, wide);
    }
}

/* The new thread starts suspended, and is resumed once its handle has been stored. */
static bool thread_create(struct thread *thread) {
    const size_t stack_size = thread->stack_size + (thread->stack_size != 0 ? THREAD_OWN_STACK : 0);
    if (stack_size < thread->stack_size) {
        return false;
    }
    HANDLE created = CreateThread(NULL, stack_size, thread_main, thread,
                                  CREATE_SUSPENDED | STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (created == NULL) {
        return false;
    }
    thread_name(created, thread->name);
    thread->handle = (uintptr_t)created;
    atomic_store(&thread->phase, BODY_UNFINISHED);
    ResumeThread(created);
    return true;
}

static void body_run(void *context) {
    const struct thread *thread = context;
    thread->body(thread->context);
}

static void thread_replace(void *context) {
    struct thread *thread = context;
    CloseHandle((HANDLE)thread->handle);
    while (!thread_create(thread)) {
        Sleep(REPLACE_RETRY_MS);
    }
}

static DWORD WINAPI thread_main(void *context) {
    struct thread *thread = context;
    thread_guard(body_run, thread_replace, thread);
    atomic_store(&thread->phase, BODY_RETURNED);
    park_wake_all(&thread->phase);
    return 0;
}

int thread_start(struct thread *thread) {
    describer_find();
    return thread_create(thread) ? 0 : -EAGAIN;
}

/* A new thread inherits neither priority nor affinity from the thread that starts it. */
bool thread_is_outranked_by(const struct thread *sibling) {
    (void)sibling;
    return false;
}

void thread_join(struct thread *thread) {
    uint32_t phase = 0;
    while ((phase = atomic_load(&thread->phase)) == BODY_UNFINISHED) {
        park_wait(&thread->phase, phase, TIME_NEVER);
    }
    if (phase == BODY_RETURNED) {
        WaitForSingleObject((HANDLE)thread->handle, INFINITE);
        CloseHandle((HANDLE)thread->handle);
    }
}
