/* What the library needs to know about the process that it lives in. Any thread may call. */
#ifndef PLATFORM_PROCESS_H
#define PLATFORM_PROCESS_H

#include <stdint.h>

struct process_hooks {
    void (*after_fork_in_child)(void);
    /* Runs on a thread that called process_watch_thread, as that thread exits, and while its
     * thread-locals still hold their values. */
    void (*thread_exit)(void *unused);
};

/* Installs the hooks for the life of the process. Only the first call does so; every call must pass
 * the same hooks, and gets the same result: 0 or a negative errno. */
int process_install(const struct process_hooks *hooks);

/* Has the `thread_exit` hook run when the calling thread exits. Returns 0 or a negative errno. */
int process_watch_thread(void);

/* Windows kills the other threads before it runs a DLL's destructors, which leaves the process like
 * the child of a fork. If that has happened, this calls `after_fork_in_child`. */
#if defined(_WIN32)
void process_notice_exit(void);
#else
static inline void process_notice_exit(void) {
}
#endif

/* How many processors the calling thread can use, allowing for affinity and for a CPU quota where
 * the platform knows of them. */
int process_cpu_count(void);

/* A random number that differs between processes and between calls. It is not fit for secrets. */
uint64_t process_entropy(void);

#endif
