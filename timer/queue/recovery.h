/* Recovery. An entry for which there is no memory is dropped, and the queue notes that it and all
 * later ones may be missing. When their time comes, the queue is rebuilt from the slots, in the
 * pages that were reserved when their timers started. */
#ifndef TIMER_QUEUE_RECOVERY_H
#define TIMER_QUEUE_RECOVERY_H

#include "timer/queue/queue.h"

/* Does as much as is due and the budget allows, and returns true if it has just finished. It also
 * finds some of what was armed since the gathering began. So no callback may have run meanwhile,
 * and the inboxes must be drained again, or those timers could overtake the ones that it missed. */
bool recovery_run_locked(struct queue *queue);

#endif
