/* What the kernel says about this process, and children that run a check. */
#ifndef TESTS_LINUX_PROC_H
#define TESTS_LINUX_PROC_H

#include <stdint.h>
#include <sys/types.h>

enum { PROC_MOST_THREADS = 64 };

/* Counts the threads whose names start with `prefix`, and stores their ids unless `ids` is null. */
int proc_threads(const char *prefix, pid_t ids[PROC_MOST_THREADS]);

/* The number after `field`, such as "SigBlk:", in a thread's status. */
uint64_t proc_status(pid_t thread, const char *field, int base);

int64_t proc_resident_bytes(void);
int proc_descriptors(void);

/* The number that the next descriptor gets. */
int proc_next_descriptor(void);

/* Returns as fork does. The child dies with its parent, so a failed test leaves none behind. */
pid_t child_fork(void);

/* Forks a child that calls `body` and exits with 0. */
pid_t child_start(void (*body)(void *arg), void *arg);

/* Fails the test unless the child exits with 0. */
void child_join(pid_t child);

void child_kill(pid_t child);

#endif
