/* Which signals the library's threads block, and which a child blocks that a callback forks.
 *
 * The library's threads block nearly every signal. Each keeps the "host's mask": the signals that
 * were blocked on the host's thread that created the service. A forked child gets that mask. */
#ifndef PLATFORM_UNIX_MASK_H
#define PLATFORM_UNIX_MASK_H

#include <signal.h>

#include "platform/thread.h"

/* On a thread of the host's, returns the signals that it blocks. On a thread of the library's,
 * returns the host's mask that was attached to it. */
struct signal_mask mask_of_host(void);

/* The signals that a thread of the library's blocks. */
sigset_t mask_for_thread(const struct signal_mask *host_mask);

/* Marks the calling thread as the library's. `host_mask` must outlive the thread. */
void mask_attach(const struct signal_mask *host_mask);

/* For the child of a fork. If a thread of the library's forked, gives it the host's mask. */
void mask_after_fork(void);

#endif
