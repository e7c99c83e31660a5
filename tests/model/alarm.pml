/* The host's alarm is never left later than a deadline: change_announce, tick_poll and
 * timer/driver/alarm.c. The host polls when it likes, and a poll spends the alarm.
 *
 * check: -DBUG=0
 * plant: -DBUG=GATHERS_AT_ONCE
 * plant: -DBUG=SETS_BLINDLY
 * plant: -DBUG=TRUSTS_OLD_GATHERING */
#define GATHERS_AT_ONCE 1      /* alarm_poll_end does not raise `wake_at` before it gathers. */
#define SETS_BLINDLY 2         /* alarm_wake does not look at `wake_at` again under the lock. */
#define TRUSTS_OLD_GATHERING 3 /* alarm_setting takes the pass's gathering for its own. */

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
            d_step {
                !locked;
                if
                :: deadline < wake_at || BUG == SETS_BLINDLY ->
                    wake_at = deadline;
                    setting = deadline
                :: else
                fi
            }
        :: else
        fi;
        d_step { arming--; deadline = 0 }
        maintenance_assist(own)
    od
}

proctype host() {
    byte next, next_inbox;
    bool gathered, resumes;
    do
    :: d_step { polling = true; setting = NEVER }
        d_step { !locked -> wake_at = AT_ONCE }
        dispatch_run();

        d_step { lock(); wake_at = (BUG == GATHERS_AT_ONCE -> AT_ONCE : NEVER) }
        d_step { queues_lock(); resumes = gathering && BUG != TRUSTS_OLD_GATHERING }
        queues_gather_locked(true);
        atomic {
            next = (resumes -> AT_ONCE : dispatch_next);
            gathered = false;
            resumes = false;
            queues_locked = false
        }
        d_step { wake_at = next; setting = next; next = 0; locked = false; polling = false }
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
