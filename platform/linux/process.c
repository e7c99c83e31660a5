/* The process, on Linux. */
#include "platform/process.h"

#include <pthread.h>
#include <sched.h>
#include <sys/random.h>

#include "platform/clock.h"

static pthread_once_t install_once = PTHREAD_ONCE_INIT;
static const struct process_hooks *_Atomic hooks_to_install;
static pthread_key_t exit_key; /* Written once, as is the next. */
static int install_error;

static void install(void) {
    const struct process_hooks *hooks = hooks_to_install;
    install_error = pthread_key_create(&exit_key, hooks->thread_exit);
    if (install_error == 0) {
        install_error = pthread_atfork(hooks->before_fork, hooks->after_fork_in_parent,
                                       hooks->after_fork_in_child);
    }
}

int process_install(const struct process_hooks *hooks) {
    hooks_to_install = hooks;
    pthread_once(&install_once, install);
    return -install_error;
}

int process_watch_thread(void) {
    return -pthread_setspecific(exit_key, &exit_key);
}

int process_cpu_count(void) {
    cpu_set_t usable; /* Too small only on a machine with more processors than it holds. */
    return sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : CPU_SETSIZE;
}

uint64_t process_entropy(void) {
    uint64_t entropy = (uint64_t)clock_monotonic(NULL);
    (void)!getrandom(&entropy, sizeof entropy, GRND_NONBLOCK);
    return entropy;
}
