/* A page: the tasks and removals that one query brings from the store, in the order of their keys.
 */
#ifndef SCHEDULER_PAGE_H
#define SCHEDULER_PAGE_H

#include "scheduler/store/store.h"
#include "scheduler/task.h"

struct change {
    struct key key;
    int64_t bytes;
    struct task *task; /* Null if the task with this key is gone. */
};

struct page {
    struct change *changes;
    size_t count;
    /* On entry, the last key that the query asks for. On return, the last for which nothing is
     * missing: an earlier one if the page is full. */
    struct key end;
    bool is_full;
    bool lacks_room; /* It ends before a large task that was not allowed. */
    char *snapshot;  /* The new one, if the query gave one. */
};

/* A large task is read only if it fits in `bytes`, or is the first and due before `needed_ms`. */
struct allowance {
    int64_t bytes;
    int64_t needed_ms;
};

/* Runs SQL_CHANGES or SQL_LOAD. The caller calls page_free even after a failure. */
enum outcome page_read(struct page *page, struct store *store, struct query query,
                       struct allowance allowance);

/* Frees the tasks that nobody has taken out of it, too. */
void page_free(struct page *page);

#endif
