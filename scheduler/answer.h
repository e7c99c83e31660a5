/* Reads a worker's answers. For one thread only. */
#ifndef SCHEDULER_ANSWER_H
#define SCHEDULER_ANSWER_H

#include "scheduler/line.h"

enum { MAX_ERROR = 4096 };

struct answer {
    enum { ANSWER_DONE, ANSWER_AGAIN, ANSWER_ERROR } kind;
    char receipt[MAX_RECEIPT]; /* Empty if it is too long to be one of ours. */
    int64_t again_ms;
    char error[MAX_ERROR]; /* Valid UTF-8, cut to fit. */
};

/* Returns false unless the line is a JSON object with a string for its "receipt". */
bool answer_parse(const char *line, size_t size, struct answer *answer);

/* What to store for a task with this answer: null if it is done. */
struct retry *answer_retry(const struct answer *answer, const struct task *task);

#endif
