/* The run queue: executor/mpsc.h, and the parking, spinning and purging of executor/channel.c. Two
 * senders send nodes 1 and 2, and node 3. Each is received once and in its sender's order, and none
 * waits while a receiver is idle, even if the others never come back. Then the channel is closed.
 *
 * With PURGES the links are followed one by one, and nobody parks. Without, the queue is a count.
 * The mutex and each busy-wait are one guarded step.
 *
 * check: -DRECEIVERS=2 -DBUG=0
 * check: -DRECEIVERS=2 -DPURGES -DBUG=0
 * plant: -DRECEIVERS=2 -DBUG=LOOKS_BEFORE_COUNTING
 * plant: -DRECEIVERS=2 -DBUG=CLAIM_WAKES_NOBODY
 * plant: -DRECEIVERS=2 -DBUG=SPINNER_STAYS
 * plant: -DRECEIVERS=2 -DPURGES -DBUG=POP_SKIPS_LINK
 * plant: -DRECEIVERS=2 -DPURGES -DBUG=PURGE_UNCLAIMED
 * plant: -DRECEIVERS=2 -DPURGES -DBUG=POP_KEEPS_PURGED */
#define LOOKS_BEFORE_COUNTING 1 /* channel_park does not look again once it counts as a sleeper. */
#define CLAIM_WAKES_NOBODY 2    /* channel_claim does not pass the wake-up on. */
#define SPINNER_STAYS 3         /* channel_spin leaves `spinning` set. */
#define POP_SKIPS_LINK 4        /* mpsc_pop takes a missing link for the end of the queue. */
#define PURGE_UNCLAIMED 5       /* A purge takes a node without channel_claim. */
#define POP_KEEPS_PURGED 6      /* A purge may go on from a node that has been popped. */

#define NODES 3
#define FILLER 4

byte next[FILLER + 1]; /* 0 is null. */
byte newest = FILLER, oldest = FILLER, purged;
bool consumer_locked, notified, expecting, spinning, closed;
byte available, sleepers;
byte parked; /* A bit for each receiver. */

byte received; /* A bit for each node. */
byte blocked;  /* Receivers whose job does not end until every node has been received. */
bool unclaimed; /* One claim may be given back. */
#define ALL_RECEIVED ((1 << NODES + 1) - 2)

/* ---- The queue ---- */

#ifdef PURGES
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
        purged = ((purged == oldest || purged == FILLER) && BUG != POP_KEEPS_PURGED -> 0 : purged);
        oldest = (next[oldest] != 0 -> next[oldest] : FILLER)
    }
}

inline channel_pop() {
    d_step { !consumer_locked -> consumer_locked = true }
    mpsc_pop();
    consumer_locked = false
}

/* Any node that it comes to may be stale, and its budget may end at any. */
inline channel_purge() {
    d_step {
        !consumer_locked -> consumer_locked = true;
        kept = (purged != 0 -> purged : oldest);
        assert(!(received >> kept & 1))
    }
    do
    :: next[kept] == 0 || next[next[kept]] == 0 -> kept = 0; break
    :: next[kept] != 0 && next[next[kept]] != 0 ->
        if
        :: d_step {
                next[kept] != FILLER && (available > 0 || BUG == PURGE_UNCLAIMED) ->
                available = available - (BUG != PURGE_UNCLAIMED);
                assert(!(received >> next[kept] & 1));
                received = received | 1 << next[kept];
                next[kept] = next[next[kept]]
            }
        :: kept = next[kept]
        fi;
        if
        :: break
        :: skip
        fi
    od;
    atomic { purged = kept; kept = 0; consumer_locked = false }
}

#define channel_notify() skip
#define channel_wait() available > 0 || closed
#else
#define mpsc_push(node) skip
#define channel_pop() received = received << 1 | 2

/* ---- Parking ---- */

inline channel_notify() {
    if
    :: sleepers > 0 ->
        if
        :: !spinning ->
            if
            :: d_step { !notified -> notified = true }
                atomic {
                    if
                    :: parked & 1 -> parked = parked & ~1
                    :: parked & 2 -> parked = parked & ~2
                    :: else
                    fi
                }
            :: else
            fi
        :: else
        fi
    :: else
    fi
}

inline channel_park() {
    sleepers++;
    if
    :: available == 0 || BUG == LOOKS_BEFORE_COUNTING ->
        if
        :: !closed ->
            if
            :: d_step { !notified -> parked = parked | 1 << _pid }
                !(parked >> _pid & 1)
            :: skip /* The word has changed, or it returns for no reason. */
            fi
        :: else
        fi
    :: else
    fi;
    sleepers--;
    notified = false
}

inline channel_wait() {
    if
    :: expecting ->
        if
        :: d_step { !spinning -> spinning = true }
            available > 0 || closed || !expecting;
            spinning = BUG == SPINNER_STAYS;
            goto awake
        :: spinning
        fi
    :: else
    fi;
    channel_park();
awake:
    skip
}
#endif

inline channel_send(node) {
    mpsc_push(node);
    available++;
    channel_notify()
}

/* They come first, so that _pid numbers them from 0. */
active [RECEIVERS] proctype receiver() {
    byte previous;
    do
    :: available == 0 ->
        if
        :: closed -> channel_notify(); break
        :: else -> channel_wait()
        fi
    :: if
        :: d_step { available == 1 -> available-- }
        :: d_step { available > 1 -> available-- }
#if BUG != CLAIM_WAKES_NOBODY
            channel_notify()
#endif
        fi;
        if
        :: d_step { !unclaimed -> unclaimed = true; available++ }
            channel_notify()
        :: channel_pop();
            if
            :: d_step { blocked < RECEIVERS - 1 -> blocked++ }
                received == ALL_RECEIVED
            :: skip
            fi
        fi
    od
}

/* The tick thread, which either purges, or for a while expects to send. */
active proctype first_sender() {
    byte previous, node = 1, kept, turns;
    do
    :: node <= 2 -> channel_send(node); node++
#ifdef PURGES
    :: d_step { turns < 2 -> turns++ }
        channel_purge()
#else
    :: d_step { turns == 0 -> turns++; expecting = true }
        channel_notify()
    :: d_step { expecting -> expecting = false }
#endif
    :: node > 2 -> break
    od
}

active proctype second_sender() {
    byte previous;
    channel_send(3);

    /* A wake-up that is lost before this is a deadlock: closing cannot make up for it. */
    timeout && received == ALL_RECEIVED;
    closed = true;
    channel_notify()
}
