/* Calling the library's hooks in the child of a fork, and when a watched thread exits. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "platform/compiler.h"
#include "platform/process.h"
#include "platform/unix/mask.h"

static pthread_once_t install_once = PTHREAD_ONCE_INIT;
static const struct process_hooks *_Atomic hooks_to_install;
static int install_error; /* Written only under `install_once`. */

/* ---- Thread exit ---- */

#if defined(__APPLE__)
/* macOS frees a thread's thread-locals before it runs the destructors of the program's keys, so a
 * key's destructor would find the library's thread-locals zeroed. This function runs its callback
 * before that. It is the one through which compilers register the destructors of C++ thread_local
 * objects. Once it has been used, the system never unloads the caller's code. */
extern void thread_exit_register(void (*callback)(void *), void *argument) __asm__("__tlv_atexit");

static THREAD_LOCAL bool is_watched;

static void thread_exit_notice(void *unused) {
    is_watched = false;
    atomic_load(&hooks_to_install)->thread_exit(unused);
}

static int thread_exit_install(void) {
    return 0;
}

/* Those callbacks also run on a thread that calls exit(), which a signal handler may do while the
 * thread holds one of the library's locks. So the main thread, which usually takes the signals and
 * ends the process, is not watched. Its records are freed when their services are destroyed. */
int process_watch_thread(void) {
    if (!is_watched && !pthread_main_np()) {
        is_watched = true;
        thread_exit_register(thread_exit_notice, NULL);
    }
    return 0;
}
#else
static pthread_key_t exit_key; /* Its destructor is the hook. Written only under `install_once`. */
static _Atomic bool has_exit_key;

static int thread_exit_install(void) {
    const int error = pthread_key_create(&exit_key, atomic_load(&hooks_to_install)->thread_exit);
    atomic_store(&has_exit_key, error == 0);
    return error;
}

/* A plugin that holds this code may be unloaded before the threads that used it exit, and then the
 * key's destructor must not run. The C library drops the plugin's fork handlers itself. The
 * priority makes this run after the plugin's own destructors, which may still use a service. */
__attribute__((destructor(101))) static void thread_exit_uninstall(void) {
    if (atomic_exchange(&has_exit_key, false)) {
        pthread_key_delete(exit_key);
    }
}

/* A key's destructor runs on the threads for which the key has any value but null. */
int process_watch_thread(void) {
    return atomic_load(&has_exit_key) ? -pthread_setspecific(exit_key, &exit_key) : -EINVAL;
}
#endif

/* ---- Forks, and installing both hooks ---- */

/* The signal mask is restored last, since that may let a signal handler of the host's run. */
static void process_after_fork(void) {
    atomic_load(&hooks_to_install)->after_fork_in_child();
    mask_after_fork();
}

static void hooks_install(void) {
    install_error = thread_exit_install();
    if (install_error == 0) {
        install_error = pthread_atfork(NULL, NULL, process_after_fork);
    }
}

int process_install(const struct process_hooks *hooks) {
    hooks_to_install = hooks;
    pthread_once(&install_once, hooks_install);
    return -install_error;
}
