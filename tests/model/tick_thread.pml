/* The tick thread never sleeps through a deadline: change_announce and timer/driver/tick_thread.c,
 * on a sleeper that keeps the promise of platform/sleeper.h.
 * Once the armers are done the service may be stopped and closed, and then the thread must end.
 * config.spin is 0. tick_thread_coalesce is left out: its sleep ends by itself, before a pass.
 *
 * check: -DBUG=0
 * plant: -DBUG=NO_SECOND_GATHERING
 * plant: -DBUG=SLEEPS_UNGATHERED
 * plant: -DBUG=CLOSE_TRUSTS_WAKE_AT
 * plant: -DBUG=UNLISTED_LATE
 * plant: -DBUG=OWNER_STANDS_BY
 * plant: -DBUG=CLOSED_BUT_LISTED */
#define NO_SECOND_GATHERING 1  /* publish_locked does not gather. */
#define SLEEPS_UNGATHERED 2     /* It does not mind that its budget ran out. */
#define CLOSE_TRUSTS_WAKE_AT 3 /* tick_thread_close wakes it only if `wake_at` is not TIME_MIN. */

#include "inbox.inc"

bool woken, in_kernel;
byte until = AT_ONCE; /* Of the sleep. */
bool stopped, closing, closed;

#define wakes_at (woken -> AT_ONCE : until)

inline exchange(variable, value) {
    d_step { old = variable; variable = value }
}

inline sleeper_wake() {
    woken = true
}

/* It may return for no reason, but need not. */
inline sleeper_sleep(instant) {
    d_step { until = instant; in_kernel = true }
    d_step { until = AT_ONCE; in_kernel = false }
    woken = false
}

proctype armer(byte own) {
    byte deadline, old;
end:
    do
    :: inbox_push(own);
        if
        :: deadline < wake_at ->
            exchange(wake_at, AT_ONCE);
            if
            :: old != AT_ONCE -> sleeper_wake()
            :: else
            fi
        :: else
        fi;
        d_step { arming--; deadline = 0; old = 0 }
        maintenance_assist(own)
    od
}

inline publish_locked() {
    wake_at = next;
#if BUG == NO_SECOND_GATHERING
    gathered = true;
#else
    queues_gather_locked(false);
#endif
    atomic {
        sooner = (gathered || BUG == SLEEPS_UNGATHERED -> dispatch_next : AT_ONCE);
        wake_at = (wake_at == next -> sooner : wake_at);
        next = sooner;
        sooner = 0;
        gathered = false;
        queues_locked = false
    }
}

active proctype tick_thread() {
    byte next, sooner, next_inbox;
    bool gathered;
    do
    :: stopped -> break
    :: !stopped ->
        dispatch_run();
        if
        :: !stopped ->
            d_step { queues_lock(); next = dispatch_next }
            if
            :: next != AT_ONCE -> publish_locked()
            :: d_step { next = AT_ONCE; queues_locked = false } /* It is already due. */
            fi;
            if
            :: next != AT_ONCE -> sleeper_sleep(next)
            :: skip
            fi
        :: else -> break
        fi;
        d_step { wake_at = AT_ONCE; next = 0 }
    od;
    closing /* park_wait */
}

/* tick_service_stop, then tick_thread_close up to its join. */
active proctype closer() {
    byte old;
end:
    d_step { arming == 0 && !may_push(0) && !may_push(1) -> stopped = true }
    closing = true;
    exchange(wake_at, AT_ONCE);
    if
    :: old != AT_ONCE || BUG != CLOSE_TRUSTS_WAKE_AT -> sleeper_wake()
    :: else
    fi;
    closed = true
}

init {
    atomic { run armer(0); run armer(1) }
end:
    if
    :: atomic {
            in_kernel && arming == 0 && !stopped && wakes_at > first_of(unfired) ->
            assert(false) /* The wake-up is lost. */
        }
    :: atomic { in_kernel && closed && wakes_at > AT_ONCE -> assert(false) /* The join waits. */ }
    fi
}
