/* The tasks that the worker has been given and has not answered, and what its death means for them.
 * For the main thread only.
 *
 * After a death they are suspects, and go on trial before any other task is delivered: first one
 * alone, then in groups that double. A group's trial ends when it is answered, or when the worker
 * has survived it for a while. Only a death with one task delivered alone counts as an attempt. */
#ifndef SCHEDULER_UNANSWERED_H
#define SCHEDULER_UNANSWERED_H

#include "scheduler/answer.h"
#include "scheduler/window.h"

enum { MAX_UNANSWERED = 10000 };

/* Returns the tasks to deliver next, which may be none: suspects, or else those that are due. Each
 * must go to unanswered_add or unanswered_return before the next call. */
struct batch unanswered_take(struct window *window, size_t bytes);
void unanswered_return(struct chain *tasks);

/* Records that a task's line begins after `offset` bytes of the worker's input, and stores its
 * receipt. unanswered_end_line then says where it ends. */
void unanswered_add(struct task *task, uint64_t offset, char receipt[MAX_RECEIPT]);
void unanswered_end_line(uint64_t offset);

/* Says how many bytes the worker has read. */
void unanswered_read(uint64_t offset);

/* These move tasks to `finished`. This one returns false if the receipt is stale. */
bool unanswered_settle(const struct answer *answer, struct chain *finished);
void unanswered_time_out(int64_t timeout_ms, struct chain *finished);
void unanswered_after_death(const char *cause, int64_t lived_ms, struct chain *finished);

size_t unanswered_count(void);

/* Whether the worker has read any of them. */
bool unanswered_is_at_work(void);

#endif
