/* Recovery restores entries for which there was no memory. Such an entry is dropped, and the queue
 * notes that this entry and all later ones may be missing. When the first of them is due, the queue
 * is rebuilt from the slots, in the pages that were reserved when the timers started. */
#ifndef TIMER_QUEUE_RECOVERY_H
#define TIMER_QUEUE_RECOVERY_H

#include "timer/queue/queue.h"

/* Does as much recovery as is due and the budget allows. Returns true if a recovery has just
 * finished.
 *
 * Reading the slots also finds some of the timers that were armed since the gathering began, and
 * those could overtake the ones that the reading missed. So no callback may run during a recovery,
 * and the caller must empty the inboxes again after one. */
bool recovery_run_locked(struct queue *queue);

#endif
