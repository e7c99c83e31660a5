/* C11's single total order of the sequentially consistent accesses. It is kept as the constraints
 * that the run has put on it so far, so it need not be the order in which they ran: a load may go
 * before a store that has run already, if that makes no cycle.
 *
 * A set of such stores is the moment of each thread's last one. A thread's `ordered` is the set
 * that its next access must follow. */
#ifndef TESTS_SCHEDULE_MACHINE_TOTAL_ORDER_H
#define TESTS_SCHEDULE_MACHINE_TOTAL_ORDER_H

#include "tests/schedule/machine/knowledge.h"

/* For when no later load can go before a store that has run. */
void total_order_settle(void);

/* Puts the calling thread's load before the store that `thread` made at `moment`. False if the load
 * must follow that. `source` is the set that the value which it reads makes it follow. */
bool total_order_overtake(int thread, int16_t moment, const struct moments *source);

#endif
