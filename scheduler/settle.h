/* Applies what has become of finished tasks to their rows. For the store thread. */
#ifndef SCHEDULER_SETTLE_H
#define SCHEDULER_SETTLE_H

#include "scheduler/store/store.h"
#include "scheduler/window.h"

/* Runs SQL_DELETE or SQL_RESCHEDULE on the tasks that are not void. Then, unless a row was locked,
 * it runs `last`, which may be null. It commits the open transaction, and frees every task but
 * those whose rows were locked. After a failure all are left. */
enum outcome settle_tasks(struct store *store, struct query query, const struct query *last,
                          struct window *window, struct chain *tasks);

#endif
