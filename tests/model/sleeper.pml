/* A wake always ends the sleep, no signal is about while a callback runs, and the host gets its
 * action back: sleeper.c, nanosleep.c and sigurg.c in platform/linux. Two threads wake the sleeper,
 * and the first may then close it. A sleep may end by itself, but need not. The host may once set
 * SIGURG's action, or close the descriptor, at any moment but those that host_may_set leaves out.
 *
 * check: -DWAY=UNWRAPPED -DBUG=0
 * check: -DWAY=COPIES -DBUG=0
 * check: -DWAY=COPIES_AND_RETRIES -DBUG=0
 * check: -DWAY=DESCRIPTOR -DBUG=0
 * plant: -DWAY=UNWRAPPED -DBUG=KEEPS_UNTIL
 * plant: -DWAY=UNWRAPPED -DBUG=NO_WAIT
 * plant: -DWAY=UNWRAPPED -DBUG=NO_DRAIN
 * plant: -DWAY=UNWRAPPED -DBUG=RESTORES_BLINDLY
 * plant: -DWAY=COPIES -DBUG=NO_REPEATER
 * plant: -DWAY=COPIES -DBUG=NO_SECOND_LOOK
 * plant: -DWAY=COPIES_AND_RETRIES -DBUG=NO_ESCAPE
 * plant: -DWAY=DESCRIPTOR -DBUG=FAR_ON_DESCRIPTOR */
#define UNWRAPPED 1
#define COPIES 2             /* A wrapper around clock_nanosleep copies the timespec, */
#define COPIES_AND_RETRIES 3 /* and sleeps on after EINTR. */
#define DESCRIPTOR 4

#define KEEPS_UNTIL 1       /* nanosleep_interrupt leaves `until` as it is. */
#define NO_WAIT 2           /* nanosleep_finish does not wait for the interrupter. */
#define NO_DRAIN 3          /* nanosleep_finish leaves signals pending. */
#define RESTORES_BLINDLY 4  /* action_restore_locked does not put back what it displaced. */
#define NO_REPEATER 5       /* nanosleep_interrupt sends one signal. */
#define NO_SECOND_LOOK 6    /* nanosleep_interrupt does not look at the action after sending. */
#define NO_ESCAPE 7         /* The handler never jumps. */
#define FAR_ON_DESCRIPTOR 8 /* The whole sleep is on the descriptor. */

#define REPEATS_BEFORE_ESCAPE 2

mtype = { awake, woken, on_futex, on_signal, on_descriptor, by_default, ignored, ours, hosts };

/* The library's. */
mtype state = awake, host_action = by_default;
bool until_is_past, retired, got_signal, locked, has_signal = WAY != DESCRIPTOR;
byte served, awaited, repeats;

/* The kernel's. */
mtype action = (WAY != DESCRIPTOR -> ours : by_default);
bool repeating, sent, expired; /* The last two are pending signals. */
bool kicked;                   /* The thread has been woken inside its system call. */
bool readable, descriptor_closed;

/* The model's. */
mtype last_set = by_default;
bool has_work, closing, in_sleep;
byte wakers = 2, signallers;

#define has_handler(it) (it == ours || it == hosts)

inline exchange(variable, value) {
    d_step { old = variable; variable = value }
}

/* Without a handler, what is pending is dropped. */
inline action_exchange(value) {
    d_step {
        old = action;
        action = value;
        sent = sent && has_handler(action);
        expired = expired && has_handler(action)
    }
}

inline action_put_back() {
    d_step { action = old; old = 0 }
}

inline sigurg_ensure_handler(was_ours) {
    if
    :: d_step { action == ours -> was_ours = true }
    :: d_step { action != ours -> was_ours = false }
        d_step { !locked -> locked = true }
        if
        :: has_signal && !has_handler(action) ->
            action_exchange(ours);
            if
            :: has_handler(old) -> action_put_back()
            :: else -> d_step { host_action = old; old = 0 }
            fi
        :: else
        fi;
        locked = false
    fi
}

inline nanosleep_close() {
    if
    :: d_step { has_signal && !locked -> locked = true; has_signal = false }
        if
        :: action == ours ->
            action_exchange(host_action);
            if
            :: old != ours && old != host_action && BUG != RESTORES_BLINDLY -> action_put_back()
            :: else -> old = 0
            fi
        :: else
        fi;
        locked = false
    :: !has_signal
    fi
}

inline nanosleep_interrupt() {
    until_is_past = BUG != KEEPS_UNTIL;
    sigurg_ensure_handler(was_ours);
    d_step { retired = retired || !was_ours; was_ours = false }
    d_step { assert(in_sleep); repeating = BUG != NO_REPEATER }
    d_step { /* tgkill */
        assert(in_sleep);
        sent = has_handler(action) && !expired;
        kicked = kicked || has_handler(action)
    }
    served++;
#if BUG != NO_SECOND_LOOK
    sigurg_ensure_handler(was_ours);
    was_ours = false
#endif
}

inline sleeper_wake() {
    exchange(state, woken);
    if
    :: d_step { old == on_futex -> old = 0 } kicked = true
    :: d_step { old == on_signal -> old = 0; signallers++ } nanosleep_interrupt()
    :: d_step { old == on_descriptor -> old = 0 } readable = readable || !descriptor_closed
    :: else -> old = 0
    fi
}

/* One pending signal meets its handler. Ours counts it, unless the host sets the action first. */
inline deliver() {
    d_step { sent || expired -> is_repeat = !sent; expired = expired && sent; sent = false }
    d_step {
        got_signal = got_signal || (action == ours && !is_repeat);
        repeats = repeats + (action == ours && is_repeat);
        is_repeat = false;
        assert(repeats <= REPEATS_BEFORE_ESCAPE)
    }
    if
    :: repeats == REPEATS_BEFORE_ESCAPE && BUG != NO_ESCAPE -> retired = true; goto left_sleep
    :: else
    fi
}

/* A signal that is handled before the system call ends nothing. A call that is kicked, and finds
 * the signal dropped, starts again. */
inline nanosleep_wait() {
    copy = until_is_past;
    do
    :: deliver()
    :: d_step {
            !sent && !expired ->
            kicked = false;
            copy = (WAY == UNWRAPPED -> until_is_past : copy)
        }
        if
        :: copy || is_near -> break
        :: kicked && !sent && !expired
        :: deliver();
            if
            :: WAY != COPIES_AND_RETRIES -> break
            :: else
            fi
        fi
    od;
    if
    :: deliver()
    :: skip
    fi;
left_sleep:
    copy = false
}

inline nanosleep_finish() {
    if
    :: old == woken ->
        d_step { awaited++; old = 0 }
        got_signal || served == awaited || BUG == NO_WAIT;
        repeating = false;
#if BUG != NO_DRAIN
        d_step { sent = false; expired = false }
#endif
    :: else -> old = 0
    fi
}

inline sleep_begin(how) {
    if
    :: d_step { state == awake -> state = how; in_sleep = true }
    :: state == woken -> state = awake; goto returned
    fi
}

inline sleep_on_futex() {
    sleep_begin(on_futex);
    if
    :: d_step { state == on_futex -> kicked = false } kicked || is_near
    :: state != on_futex
    fi;
    exchange(state, awake)
}

/* The wait on the descriptor has a time limit, which may be all that ends it after a close. */
inline sleep_on_descriptor() {
#if BUG != FAR_ON_DESCRIPTOR
    sleep_on_futex();
    if
    :: old == woken -> goto returned
    :: else
    fi;
#endif
    if
    :: descriptor_closed -> sleep_on_futex()
    :: d_step { !descriptor_closed -> readable = false }
        sleep_begin(on_descriptor);
        readable || is_near || (descriptor_closed && BUG != FAR_ON_DESCRIPTOR);
        state = awake
    fi
}

active proctype sleeper() {
    mtype old;
    bool copy, is_near, is_repeat;
    do
    :: d_step { !closing -> has_work = false }
        assert(!sent && !expired && !repeating); /* A callback runs. */
        select (is_near : 0 .. 1);
#if WAY == DESCRIPTOR
        sleep_on_descriptor();
#else
        if
        :: has_signal && !retired && action == ours ->
            d_step { got_signal = false; repeats = 0; until_is_past = false }
            sleep_begin(on_signal);
            nanosleep_wait();
            exchange(state, awake);
            nanosleep_finish()
        :: else -> nanosleep_close(); sleep_on_futex()
        fi;
#endif
returned:
        atomic { in_sleep = false; is_near = false; old = 0; kicked = false }
    :: closing -> break
    od;
    wakers == 0;
    nanosleep_close();
    assert(action == last_set)
}

/* The sleeper must be seen to take each one's work, or else it has to end. */
active [2] proctype waker() {
    mtype old;
    bool was_ours;
    has_work = true;
    sleeper_wake();
    !has_work || closing;
    if
    :: _pid == 1 -> closing = true; sleeper_wake()
    :: else
    fi;
    wakers--
}

active proctype repeater() {
end:
    do
    :: d_step { repeating && !expired && has_handler(action) -> expired = true }
    od
}

/* A wrapped sleep cannot be woken if the handler is removed between the signal and its repeat, nor
 * one that retries if the handler is the host's. */
#define host_may_set(it) \
    (it == hosts -> WAY != COPIES_AND_RETRIES : \
                    WAY == UNWRAPPED || !repeating || served < signallers)

active proctype host() {
    mtype old;
    if
    :: skip
    :: WAY == DESCRIPTOR -> descriptor_closed = true
    :: atomic { host_may_set(hosts) -> action_exchange(hosts); last_set = hosts }
    :: atomic { host_may_set(ignored) -> action_exchange(ignored); last_set = ignored }
    :: atomic { host_may_set(by_default) -> action_exchange(by_default) }
    fi
}
