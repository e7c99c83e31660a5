/* The signal masks of the library's threads, and of the children that their callbacks fork.
 * A host's mask has a bit for each signal, from 1 up. */
#ifndef PLATFORM_LINUX_MASK_H
#define PLATFORM_LINUX_MASK_H

#include <signal.h>
#include <stdint.h>

/* The calling thread's; on one of ours, that of the host's thread which it descends from. */
uint64_t mask_of_host(void);

/* What one of our threads blocks. */
sigset_t mask_for_thread(uint64_t host_mask);

/* Marks the calling thread as ours. `host_mask` must outlive it. */
void mask_attach(const uint64_t *host_mask);

/* In the child of a fork: gives a thread of ours the host's mask. */
void mask_after_fork(void);

#endif
