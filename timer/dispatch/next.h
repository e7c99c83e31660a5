/* When the driver must next make a pass, on the service's clock. Only the driver calls, unless a
 * function says otherwise. */
#ifndef TIMER_DISPATCH_NEXT_H
#define TIMER_DISPATCH_NEXT_H

#include "timer/core/core.h"

/* How much work may go into making the answer later, and so sparing a pass that finds nothing. */
enum precision {
    PRECISION_AS_QUEUED,
    PRECISION_PRUNED, /* Dead and early entries at the head of each queue are dealt with first. */
    PRECISION_EXACT,  /* Buckets are opened too, until a pending timer is at the head. */
};

/* For the entries that the queues have taken in, sweeps and maintenance. Needs the queues' lock,
 * and keeps to its budget. */
int64_t next_pass_locked(struct core *core, struct instant at, enum precision precision);

/* For a manual clock: the earliest deadline in the queues if that is `until` or earlier, and
 * otherwise a later time. */
int64_t next_deadline_until(struct core *core, int64_t until);

/* For a manual clock, from any thread: the earliest deadline of any pending timer. Returns false if
 * the queues cannot tell, since some timer is not in them, or `*is_driving` says that one may not
 * be.
 */
bool next_deadline_from_queues(struct core *core, const _Atomic bool *is_driving,
                               int64_t *deadline);

#endif
