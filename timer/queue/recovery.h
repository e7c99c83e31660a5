/* Recovery. An entry for which there is no memory is dropped, and the queue notes that it and all
 * later ones may be missing. When their time comes, the queue is rebuilt from the slots, in the
 * pages that were reserved when their timers started. */
#ifndef TIMER_QUEUE_RECOVERY_H
#define TIMER_QUEUE_RECOVERY_H

#include "timer/queue/queue.h"

/* Does as much as is due and the budget allows. It also finds what was armed since the gathering
 * began, so no callback may have run meanwhile. */
void recovery_run_locked(struct queue *queue);

#endif
