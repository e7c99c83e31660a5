/* Turns a firing into a line of JSON, a piece at a time: as JSON, a payload may take six times its
 * size. */
#ifndef SCHEDULER_LINE_H
#define SCHEDULER_LINE_H

#include "scheduler/task.h"

enum { MAX_RECEIPT = 64, MAX_GLUE = 128 };

/* Zeroed, it is complete. */
struct line {
    const struct task *task; /* Null once the line is complete. */
    int part;
    size_t done, plain_end; /* In that part: what is written, and what needs no escape. */
    size_t middle_size, end_size;
    char middle[MAX_GLUE], end[MAX_GLUE]; /* What follows the id, and what follows the payload. */
};

/* No less than the size of the task's line without a receipt. */
size_t line_size(const struct task *task);

/* `receipt` is null for plain output. */
void line_begin(struct line *line, const struct task *task, int64_t fired_ms, const char *receipt);

/* Stores as much more of the line as fits, and returns how much that is. */
size_t line_fill(struct line *line, char *text, size_t room);

/* Writes a number as digits, and returns their end. */
char *line_put_number(char *text, int64_t number);

#endif
