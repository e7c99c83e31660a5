/* What runs when a thread ends: first the clean-up of each thread_guard call that it is inside,
 * innermost first, and then the `thread_exit` hook.
 *
 * ExitThread does not unwind the stack. So the thread's guards form a chain, whose innermost one is
 * kept in fiber-local storage, and the callback of that storage runs them. Windows calls it while
 * the stack is still intact, and without the loader lock. */
#include <errno.h>

#include "platform/process.h"
#include "platform/thread.h"
#include "platform/windows/win32.h"

struct guard {
    void (*cleanup)(void *context);
    void *context;
    struct guard *outer;
};

/* The end of every chain. Windows would not run the callback for a null value. */
static struct guard unguarded;
static INIT_ONCE install_once = INIT_ONCE_STATIC_INIT;
static const struct process_hooks *installed; /* This and `slot` are written only once. */
static DWORD slot = FLS_OUT_OF_INDEXES;

static struct guard *guard_innermost(void) {
    struct guard *guard = FlsGetValue(slot);
    return guard != NULL ? guard : &unguarded;
}

/* Runs a guard's clean-up. The guard leaves the chain first, since the clean-up may add others. */
static void guard_trip(const struct guard *guard) {
    FlsSetValue(slot, guard->outer);
    guard->cleanup(guard->context);
}

void process_notice_exit(void) {
    if (RtlDllShutdownInProgress() && installed != NULL) {
        installed->after_fork_in_child();
    }
}

/* Windows also calls this when the process exits, before any DLL's destructors. By then it has
 * killed the other threads, perhaps with locks held, so no clean-up may run. */
static void WINAPI on_thread_exit(void *innermost) {
    process_notice_exit();
    if (innermost == NULL || RtlDllShutdownInProgress()) {
        return;
    }
    for (const struct guard *guard = innermost; guard != &unguarded; guard = guard->outer) {
        guard_trip(guard);
    }
    installed->thread_exit(NULL);
}

/* On a thread that MinGW's pthread_create made, pthread_exit first leaves the stack by longjmp, and
 * only then ends the thread. This handler runs a guard's clean-up as that jump passes it. */
__attribute__((used)) static EXCEPTION_DISPOSITION on_unwind(EXCEPTION_RECORD *record, void *frame,
                                                             CONTEXT *registers, void *dispatcher) {
    (void)frame;
    (void)registers;
    (void)dispatcher;
    const struct guard *guard = guard_innermost();
    if (record->ExceptionCode == STATUS_LONGJUMP && guard != &unguarded) {
        guard_trip(guard);
    }
    return ExceptionContinueSearch;
}

__attribute__((noinline)) void thread_guard(void (*body)(void *context),
                                            void (*cleanup)(void *context), void *context) {
    __asm__(".seh_handler on_unwind, @unwind"); /* For this function's frame; gcc has no __try. */
    struct guard guard = {cleanup, context, guard_innermost()};
    FlsSetValue(slot, &guard);
    body(context);
    FlsSetValue(slot, guard.outer);
}

/* Pins the module that holds this code, so that the callback outlives a FreeLibrary. */
static BOOL WINAPI slot_install(INIT_ONCE *once, void *hooks, void **unused) {
    (void)once;
    (void)unused;
    HMODULE module = NULL;
    installed = hooks;
    if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                           (const void *)&slot, &module)) {
        slot = FlsAlloc(on_thread_exit);
    }
    return TRUE;
}

int process_install(const struct process_hooks *hooks) {
    InitOnceExecuteOnce(&install_once, slot_install, (void *)hooks, NULL);
    /* A thread that creates a service is likely to be the one that ends the process. */
    return slot != FLS_OUT_OF_INDEXES ? process_watch_thread() : -EAGAIN;
}

int process_watch_thread(void) {
    return FlsSetValue(slot, guard_innermost()) ? 0 : -ENOMEM;
}
