/* The process, on Linux. */
#include "platform/process.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/random.h>

#include "platform/clock.h"
#include "platform/linux/cgroup.h"
#include "platform/linux/mask.h"

static pthread_once_t install_once = PTHREAD_ONCE_INIT;
static const struct process_hooks *_Atomic hooks_to_install;
static pthread_key_t exit_key; /* Written once, as is the next. */
static int install_error;
static _Atomic bool has_exit_key;

/* The mask comes last, since it may let a signal in. */
static void process_after_fork(void) {
    atomic_load(&hooks_to_install)->after_fork_in_child();
    mask_after_fork();
}

static void hooks_install(void) {
    const struct process_hooks *hooks = hooks_to_install;
    install_error = pthread_key_create(&exit_key, hooks->thread_exit);
    if (install_error == 0) {
        atomic_store(&has_exit_key, true);
        install_error = pthread_atfork(NULL, NULL, process_after_fork);
    }
}

/* A plugin that holds this code may be unloaded before the threads that used it exit. The C library
 * drops the fork hooks itself. The priority puts this after the plugin's own destructors. */
__attribute__((destructor(101))) static void hooks_uninstall(void) {
    if (atomic_exchange(&has_exit_key, false)) {
        pthread_key_delete(exit_key);
    }
}

int process_install(const struct process_hooks *hooks) {
    hooks_to_install = hooks;
    pthread_once(&install_once, hooks_install);
    return -install_error;
}

int process_watch_thread(void) {
    return atomic_load(&has_exit_key) ? -pthread_setspecific(exit_key, &exit_key) : -EINVAL;
}

int process_cpu_count(void) {
    cpu_set_t usable; /* Too small only on a machine with more processors than it holds. */
    const int count =
        sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : CPU_SETSIZE;
    const int limit = cgroup_cpu_limit();
    return count < limit ? count : limit;
}

uint64_t process_entropy(void) {
    uint64_t entropy = (uint64_t)clock_monotonic(NULL);
    (void)!getrandom(&entropy, sizeof entropy, GRND_NONBLOCK);
    return entropy;
}
