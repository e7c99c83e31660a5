/* Tells ThreadSanitizer where the contract hands the program's data from one thread to another, and
 * of no other ordering, so that it still finds the program's own races. Each function does nothing
 * unless the core is CORE_SANITIZED, and then no shortcut is taken.
 *
 *   what came before                         is seen by
 *   an arming, a cancel, a run               the timer's later runs, and whoever inspects it
 *   those, or a release                      its and its ancestors' releases, and their cancellers
 *   a cancel of a group                      its descendants' releases
 *   a lane's turn                            its later turns
 *   a stop, a poll, a move of the clock      later turns, releases and polls
 *   any arming, cancel, turn or release      whoever has waited for the service */
#ifndef TIMER_CORE_HANDOVER_H
#define TIMER_CORE_HANDOVER_H

#include "timer/core/core.h"

enum handover {
    /* For the timer `subject`, an index. It is locked or running, unless it has been cancelled. */
    HANDOVER_TIMER_USED,
    HANDOVER_TIMER_READ,
    HANDOVER_TIMER_CANCELLED,
    HANDOVER_RELEASE_BEGINS,
    /* In the lane `subject`, or 0. */
    HANDOVER_TURN_BEGINS,
    HANDOVER_TURN_ENDS,
    /* For the whole service. */
    HANDOVER_SERVICE_DRIVEN,
    HANDOVER_SERVICE_AWAITED,
};

void handover_tell(const struct core *core, enum handover what, uint64_t subject);

HOT void handover(const struct core *core, enum handover what, uint64_t subject) {
    if (core_is(core, CORE_SANITIZED)) {
        handover_tell(core, what, subject);
    }
}

#endif
