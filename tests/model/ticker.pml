/* The tick thread never sleeps through a deadline: change_announce, timer/ticker.c and both ways
 * of sleeping in platform/linux/sleeper.c. A signal that finds the thread awake is lost.
 * Once the armers are done the service may be stopped and closed, and then the thread must end.
 * config.spin is 0.
 *
 * check: -DASLEEP=on_signal -DBUG=0
 * check: -DASLEEP=on_descriptor -DBUG=0
 * plant: -DASLEEP=on_signal -DBUG=NO_SECOND_DRAIN
 * plant: -DASLEEP=on_signal -DBUG=SIGNAL_ALONE
 * plant: -DASLEEP=on_descriptor -DBUG=UNLISTED_LATE
 * plant: -DASLEEP=on_descriptor -DBUG=CLOSE_ROUSES */
#define NO_SECOND_DRAIN 1 /* publish_locked does not drain. */
#define SIGNAL_ALONE 2    /* sleeper_wake leaves `until` as it is. */
#define UNLISTED_LATE 3   /* inbox_drain_all clears `listed` after it drains. */
#define CLOSE_ROUSES 4    /* ticker_close wakes the thread only if `wake_at` is not the dawn. */

#include "inbox.inc"

mtype = { awake, woken, on_signal, on_descriptor };
mtype state = awake;
byte until;        /* The timespec, or the timerfd's setting. */
bool in_kernel;
bool stopped, closing, closed;
byte kernel_until; /* What clock_nanosleep read. */

#define wakes_at (ASLEEP == on_signal -> kernel_until : until)

inline exchange(variable, value) {
    d_step { old = variable; variable = value }
}

inline sleeper_wake() {
    exchange(state, woken);
    if
    :: old == on_signal ->
#if BUG != SIGNAL_ALONE
        until = DAWN;
#endif
        kernel_until = DAWN /* tgkill */
    :: old == on_descriptor -> until = DAWN
    :: else
    fi
}

/* It may return for no reason, but need not. */
inline sleeper_sleep(instant) {
    until = instant;
    exchange(state, ASLEEP);
    if
    :: old != woken ->
        d_step { kernel_until = until; in_kernel = true }
        d_step { in_kernel = false; kernel_until = DAWN }
    :: else
    fi;
    d_step { state = awake; old = 0 }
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
    byte next, old, following, draining;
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
