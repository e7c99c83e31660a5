/* What the library needs to know about the process that it lives in. Any thread may call. */
#ifndef PLATFORM_PROCESS_H
#define PLATFORM_PROCESS_H

#include <stdint.h>

struct process_hooks {
    void (*after_fork_in_child)(void);
    void (*thread_exit)(void *unused); /* On each watched thread, its thread-locals intact. */
};

/* Installs the hooks, once, for the life of the process. Every call passes the same ones, and gets
 * the same result: 0 or a negative errno. */
int process_install(const struct process_hooks *hooks);

/* Asks for `thread_exit` on the calling thread. Returns 0 or a negative errno. */
int process_watch_thread(void);

/* Windows kills the other threads before it runs a DLL's destructors, which leaves the process like
 * the child of a fork. If that has happened, this calls `after_fork_in_child`. */
#if defined(_WIN32)
void process_notice_exit(void);
#else
static inline void process_notice_exit(void) {
}
#endif

/* How many processors the calling thread may run on, and the process has a quota for. */
int process_cpu_count(void);

/* Differs between processes and between calls. Not for secrets. */
uint64_t process_entropy(void);

#endif
