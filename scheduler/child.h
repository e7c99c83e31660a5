/* The worker's process and its two pipes. */
#ifndef SCHEDULER_CHILD_H
#define SCHEDULER_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

enum { MAX_CAUSE = 128 };

struct child {
    pid_t pid;         /* 0 while none runs. */
    int input, output; /* Our ends, which do not block, or -1 once closed. */
};

/* Starts it in a process group of its own, so that a terminal's Ctrl-C leaves it time to answer.
 * Returns false after a failure, which it has reported. */
bool child_start(struct child *child, char *const *command);

/* Returns whether it has exited, and then says how. Its pipes stay open. */
bool child_reap(struct child *child, char cause[MAX_CAUSE]);

/* Signals it and the processes that it started. */
void child_signal(const struct child *child, int signal_number);

/* Closes one of its pipes, unless that is closed. */
void child_close(int *pipe);

#endif
