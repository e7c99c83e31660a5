/* The tick thread never sleeps through a deadline: change_announce and timer/ticker.c, on a sleeper
 * that keeps the promise of platform/sleeper.h, as sleeper.pml shows of the real one.
 * Once the armers are done the service may be stopped and closed, and then the thread must end.
 * config.spin is 0.
 *
 * check: -DBUG=0
 * plant: -DBUG=NO_SECOND_DRAIN
 * plant: -DBUG=UNLISTED_LATE
 * plant: -DBUG=CLOSE_ROUSES */
#define NO_SECOND_DRAIN 1 /* publish_locked does not drain. */
#define UNLISTED_LATE 3   /* inbox_drain_all clears `listed` after it drains. */
#define CLOSE_ROUSES 4    /* ticker_close wakes the thread only if `wake_at` is not the dawn. */

#include "inbox.inc"

bool woken, in_kernel;
byte until = DAWN; /* Of the sleep. */
bool stopped, closing, closed;

#define wakes_at (woken -> DAWN : until)

inline exchange(variable, value) {
    d_step { old = variable; variable = value }
}

inline sleeper_wake() {
    woken = true
}

/* It may return for no reason, but need not. */
inline sleeper_sleep(instant) {
    d_step { until = instant; in_kernel = true }
    d_step { until = DAWN; in_kernel = false }
    woken = false
}

proctype armer(byte own) {
    byte deadline, old;
end:
    do
    :: inbox_push(own);
        if
        :: deadline < wake_at ->
            exchange(wake_at, DAWN);
            if
            :: old != DAWN -> sleeper_wake()
            :: else
            fi
        :: else
        fi;
        d_step { arming--; deadline = 0; old = 0 }
    od
}

active proctype ticker() {
    byte next, following, draining;
    do
    :: stopped -> break
    :: !stopped ->
        inbox_drain_all();
        fire_due();
        if
        :: stopped -> goto passed
        :: else
        fi;
        d_step { next = first_of(in_heap); wake_at = next }
#if BUG != NO_SECOND_DRAIN
        inbox_drain_all();
#endif
        d_step {
            if
            :: first_of(in_heap) < next && wake_at == next -> wake_at = first_of(in_heap)
            :: else
            fi;
            next = first_of(in_heap)
        }
        if
        :: sleeper_sleep(next)
        :: skip /* It is already due. */
        fi;
passed:
        atomic { wake_at = DAWN; next = 0 }
    od;
    closing /* park_wait */
}

/* tick_service_stop, then ticker_close up to its join. */
active proctype closer() {
    byte old;
end:
    d_step { arming == 0 && !may_post(0) && !may_post(1) -> stopped = true }
    closing = true;
    exchange(wake_at, DAWN);
    if
    :: old != DAWN || BUG != CLOSE_ROUSES -> sleeper_wake()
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
    :: atomic { in_kernel && closed && wakes_at > DAWN -> assert(false) /* The join waits. */ }
    fi
}
