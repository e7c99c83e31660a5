/* The run queue: executor/mpsc.h, and the parking and spinning of executor/channel.c. Two senders
 * send nodes 1 and 2, and node 3. Each is received once and in its sender's order, and none waits
 * while a receiver is idle, even if the others never come back. Then the channel is closed.
 *
 * The mutex and each busy-wait are one guarded step.
 *
 * check: -DRECEIVERS=2 -DBUG=0
 * check: -DRECEIVERS=2 -DSIFTS -DBUG=0
 * plant: -DRECEIVERS=2 -DBUG=SPINNER_STAYS
 * plant: -DRECEIVERS=2 -DBUG=POP_SKIPS_LINK
 * plant: -DRECEIVERS=2 -DSIFTS -DBUG=SIFT_UNCLAIMED */
#define SPINNER_STAYS 1  /* spin_for_grant leaves `spinning` set. */
#define POP_SKIPS_LINK 2 /* mpsc_pop takes a missing link for the end of the queue. */
#define SIFT_UNCLAIMED 3 /* A sift takes a node without channel_claim. */

#define NODES 3
#define FILLER 4

byte next[FILLER + 1]; /* 0 is null. */
byte newest = FILLER, oldest = FILLER;
bool consumer_locked, expecting, spinning, closed;
short balance;
byte grants;
byte parked; /* A bit for each receiver. */

byte received; /* A bit for each node. */
byte blocked;  /* Receivers whose job does not end until every node has been received. */
#define ALL_RECEIVED ((1 << NODES + 1) - 2)

inline park_wake_one() {
    atomic {
        if
        :: parked & 1 -> parked = parked & ~1
        :: parked & 2 -> parked = parked & ~2
        :: parked & 4 -> parked = parked & ~4
        :: else
        fi
    }
}

inline park_wait() {
    if
    :: atomic { grants == 0 -> parked = parked | 1 << _pid }
        !(parked >> _pid & 1)
    :: skip /* The word has changed, or it returns for no reason. */
    fi
}

inline mpsc_push(pushed) {
    next[pushed] = 0;
    d_step { previous = newest; newest = pushed }
    d_step { next[previous] = pushed; previous = 0 }
}

inline mpsc_pop() {
    if
    :: oldest == FILLER -> d_step { next[FILLER] != 0 -> oldest = next[FILLER] }
    :: else
    fi;
    if
    :: newest == oldest -> mpsc_push(FILLER)
    :: else
    fi;
    /* Once another is newest this one never is again, so a retry only waits for the link. */
    d_step {
        next[oldest] != 0 || BUG == POP_SKIPS_LINK ->
        assert(oldest != FILLER && !(received >> oldest & 1) && (oldest != 2 || received & 2));
        received = received | 1 << oldest;
        oldest = (next[oldest] != 0 -> next[oldest] : FILLER)
    }
}

inline grant() {
    if
    :: d_step { balance >= 0 -> balance++ }
    :: d_step { balance < 0 -> balance++ }
        grants++;
        if
        :: d_step { spinning -> spinning = false }
        :: !spinning -> park_wake_one()
        fi
    fi
}

inline await_grant() {
    do
    :: seen = grants;
        if
        :: seen == 0 ->
            if
            :: expecting ->
                if
                :: d_step { !spinning -> spinning = true }
                    grants != 0 || !expecting || !spinning;
                    spinning = spinning && BUG == SPINNER_STAYS
                :: spinning -> park_wait()
                fi
            :: else -> park_wait()
            fi
        :: d_step { seen != 0 && seen == grants -> grants-- }
            if
            :: seen > 1 -> park_wake_one()
            :: else
            fi;
            seen = 0;
            break
        :: else
        fi
    od
}

/* Any node that it is offered may be void. */
inline channel_sift() {
    d_step { !consumer_locked -> consumer_locked = true; kept = oldest }
    offered = next[kept];
    do
    :: offered == 0 || next[offered] == 0 -> break
    :: else ->
        if
        :: d_step {
                offered != FILLER && (balance > 0 || BUG == SIFT_UNCLAIMED) ->
                balance = balance - (BUG != SIFT_UNCLAIMED);
                assert(!(received >> offered & 1));
                received = received | 1 << offered;
                next[kept] = next[offered]
            }
        :: kept = offered
        fi;
        offered = next[offered]
    od;
    atomic { consumer_locked = false; kept = 0; offered = 0 }
}

/* They come first, so that _pid numbers them from 0. */
active [RECEIVERS] proctype receiver() {
    byte previous, seen;
    do
    :: if
        :: d_step { balance > 0 -> balance-- }
        :: d_step { balance <= 0 -> balance-- }
            await_grant()
        fi;
        if
        :: closed -> break
        :: else
        fi;
        d_step { !consumer_locked -> consumer_locked = true }
        mpsc_pop();
        consumer_locked = false;
        if
        :: d_step { blocked < RECEIVERS - 1 -> blocked++ }
            received == ALL_RECEIVED
        :: skip
        fi
    od
}

/* The tick thread, which either sifts once, or for a while expects to send. */
active proctype first_sender() {
    byte previous, node = 1, kept, offered;
    bool done;
    do
    :: node <= 2 -> mpsc_push(node); grant(); node++
#ifdef SIFTS
    :: d_step { !done -> done = true }
        channel_sift()
#else
    :: d_step { !done -> done = true; expecting = true }
        park_wake_one()
    :: d_step { expecting -> expecting = false }
#endif
    :: node > 2 -> break
    od
}

active proctype second_sender() {
    byte previous, closings;
    mpsc_push(3);
    grant();

    /* A wake-up that is lost before this is a deadlock: closing cannot make up for it. */
    timeout && received == ALL_RECEIVED;
    closed = true;
    do
    :: closings < RECEIVERS -> grant(); closings++
    :: else -> break
    od
}
