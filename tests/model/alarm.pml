/* The host's alarm is never left later than a deadline: change_announce, tick_poll and
 * timer/alarm.c. The host polls when it likes, and a poll spends the alarm.
 *
 * check: -DBUG=0
 * plant: -DBUG=DRAINS_AT_DAWN
 * plant: -DBUG=SETS_BLINDLY */
#define DRAINS_AT_DAWN 1 /* alarm_poll_end does not raise `wake_at` before it drains. */
#define SETS_BLINDLY 2   /* alarm_wake does not look at `wake_at` again under the lock. */
#define UNLISTED_LATE 3

#include "inbox.inc"

bool locked, polling;
byte setting = NEVER;

inline lock() {
    d_step { !locked -> locked = true }
}

proctype armer(byte own) {
    byte deadline;
end:
    do
    :: inbox_push(own);
        if
        :: deadline < wake_at ->
            lock();
            if
            :: deadline < wake_at || BUG == SETS_BLINDLY -> wake_at = deadline; setting = deadline
            :: else
            fi;
            locked = false
        :: else
        fi;
        d_step { arming--; deadline = 0 }
    od
}

proctype host() {
    byte following, draining;
    do
    :: d_step { polling = true; setting = NEVER }
        lock();
        wake_at = DAWN;
        locked = false;
        inbox_drain_all();
        fire_due();

        lock();
#if BUG != DRAINS_AT_DAWN
        wake_at = NEVER;
#endif
        inbox_drain_all();
        wake_at = first_of(in_heap);
        setting = first_of(in_heap);
        d_step { locked = false; polling = false }
    od
}

init {
    atomic { wake_at = NEVER; run armer(0); run armer(1); run host() }
end:
    atomic {
        !polling && arming == 0 && setting > first_of(unfired) ->
        assert(false) /* The wake-up is lost. */
    }
}
