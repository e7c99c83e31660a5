/* A handover is a point where the contract passes the program's data from one thread to another.
 * These functions tell ThreadSanitizer of each handover and of no other ordering, so that it still
 * finds the program's own races. handover() does nothing unless the core is CORE_SANITIZED. No
 * shortcut is taken in that state, so shortcuts need not call it.
 *
 *   what came before                         is seen by
 *   an arming, a cancel, a run               the timer's later runs, and whoever inspects it
 *   any of those three, or a release         the releases of the timer and of its ancestors, and
 *                                            whoever cancels or waits for those timers
 *   a cancel of a group                      the releases of the group's descendants
 *   a lane's turn                            the lane's later turns
 *   a stop, a poll, a move of the clock      later turns, releases and polls
 *   any arming, cancel, turn or release      whoever has waited for the service */
#ifndef TIMER_CORE_HANDOVER_H
#define TIMER_CORE_HANDOVER_H

#include "timer/core/core.h"

enum handover {
    /* For the next four, `subject` is a timer's index or id. The timer is locked or running, except
     * for HANDOVER_TIMER_CANCELLED. */
    HANDOVER_TIMER_USED,
    HANDOVER_TIMER_READ,
    HANDOVER_TIMER_CANCELLED,
    HANDOVER_RELEASE_BEGINS,
    /* For the next two, `subject` is the turn's lane, or 0 if it has none. */
    HANDOVER_TURN_BEGINS,
    HANDOVER_TURN_ENDS,
    /* The last two concern the whole service, and ignore `subject`. */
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
