/* Turns firings into lines of JSON, and gathers them for the output. */
#ifndef SCHEDULER_LINE_H
#define SCHEDULER_LINE_H

#include "scheduler/task.h"

struct lines {
    char *text;
    size_t size, capacity;
    size_t delivered; /* How many whole lines the kernel has taken. */
    size_t gathered;  /* How many end in `text`. */
};

/* No less than the size of the task's line. */
size_t line_size(const struct task *task);

/* Writes to the output whenever the buffer is full, and so may block unless line_size fits. */
void line_append(struct lines *lines, const struct task *task, int64_t fired_ms);

/* Writes the buffer to the output, and empties it. */
void line_flush(struct lines *lines);

/* Writes a line of any length, in pieces if the output allows. Returns whether it was delivered. */
bool line_write_long(const struct task *task, int64_t fired_ms);

#endif
