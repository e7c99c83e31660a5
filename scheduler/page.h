/* Reads a page of tasks from the store into the window. */
#ifndef SCHEDULER_PAGE_H
#define SCHEDULER_PAGE_H

#include "scheduler/store/store.h"
#include "scheduler/window.h"

struct page {
    int64_t room;      /* The bytes that large tasks may take. */
    int64_t needed_ms; /* A first task that is due by then is read even without room. */

    bool is_full;   /* Whether it left tasks unread. */
    struct key end; /* Then the key of the first of them. */
    int64_t lacks;  /* If that one is large and did not fit, the room that it needs. */
};

/* Reads up to query.rows tasks, and stops soon after query.bytes. It skips those that the window
 * has. After a failure, the window may have got some of them. */
enum outcome page_read(struct page *page, struct store *store, struct query query,
                       struct window *window);

#endif
