/* The threads that run notifications: a host executor that grows while its jobs block. */
#ifndef POSIX_POOL_H
#define POSIX_POOL_H

#include <stdbool.h>
#include <stdint.h>

/* For tick_executor.submit. It never waits for a job, and a job may call it. */
void pool_submit(void *unused, void (*run)(void *job), void *job);

/* For the helper thread, which the pool wakes when it needs another thread. Starts and retires
 * threads, and returns the nanoseconds until the next call is due, or TICK_NEVER. */
int64_t pool_resize(void);

/* Empties the pool, in a child. */
void pool_after_fork(void);

/* True in a child, on the thread that forked. A job that it was running belongs to the parent. */
bool pool_has_forked(void);

#endif
