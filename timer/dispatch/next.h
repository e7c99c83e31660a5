/* Finds when the driver must next make a pass, on the service's clock. Only the driver calls these
 * functions, unless a comment says otherwise. */
#ifndef TIMER_DISPATCH_NEXT_H
#define TIMER_DISPATCH_NEXT_H

#include "timer/core/core.h"

/* A precision says how much work may go into finding a later answer, which spares the driver a pass
 * that would find nothing. */
enum precision {
    PRECISION_AS_QUEUED,
    /* Stale entries at the head of each queue are dropped first, and early ones are requeued. */
    PRECISION_PRUNED,
    PRECISION_EXACT, /* Buckets are opened too, until a pending timer is at the head. */
};

/* Returns when the next pass is needed, for a gathered entry, a sweep or maintenance. Entries that
 * are still in inboxes are not considered. The caller holds the queues' lock, and the work keeps to
 * the budget that was given with the lock. */
int64_t next_pass_locked(struct core *core, struct instant at, enum precision precision);

/* Returns the earliest deadline in the queues if that is `until` or earlier, and otherwise a later
 * time. Only the manual driver uses this function. */
int64_t next_deadline_until(struct core *core, int64_t until);

/* Sets *deadline to the earliest deadline of any pending timer. Returns false if the queues cannot
 * tell, because some timer is not in them, or because `*is_driving` says that a pass may be taking
 * timers out. Only the manual driver uses this function, and may call it from any thread. */
bool next_deadline_from_queues(struct core *core, const _Atomic bool *is_driving,
                               int64_t *deadline);

#endif
