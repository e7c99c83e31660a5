/* One slot and its hints: timer/slot.h and slot.c, as start.c, cancel.c, reset.c and fire.c use
 * them. Each inline has the name of its function. After the first start, the callers and the
 * callback share CALLS calls, on any handle that was ever given out. With two callers, a call may
 * be a stop. The slot may be trimmed or reused as soon as it is free.
 *
 * The queue is any set of hints, looked at in any order, which includes what the heap, the wheel
 * and compaction do. Waiting for the lock bit is one guarded step.
 *
 * check: -DCALLERS=1 -DCALLS=2 -DLATEST=4 -DWORKERS=1 -DBUG=0
 * check: -DCALLERS=1 -DCALLS=3 -DLATEST=2 -DWORKERS=1 -DBUG=0
 * check: -DCALLERS=2 -DCALLS=3 -DLATEST=1 -DWORKERS=1 -DBUG=0
 * check: -DCALLERS=1 -DCALLS=2 -DLATEST=2 -DWORKERS=2 -DBUG=0
 * plant: -DCALLERS=1 -DCALLS=2 -DLATEST=4 -DWORKERS=1 -DBUG=SEAL_BEFORE_MOVE
 * plant: -DCALLERS=1 -DCALLS=3 -DLATEST=2 -DWORKERS=1 -DBUG=CLAIM_TRUSTS_TIE
 * plant: -DCALLERS=2 -DCALLS=3 -DLATEST=1 -DWORKERS=1 -DBUG=STOP_CHECKED_EARLY
 * plant: -DCALLERS=2 -DCALLS=3 -DLATEST=1 -DWORKERS=1 -DBUG=FREEINGS_READ_LATE
 * plant: -DCALLERS=1 -DCALLS=3 -DLATEST=2 -DWORKERS=1 -DBUG=REFUSER_PASSED
 * plant: -DCALLERS=1 -DCALLS=3 -DLATEST=2 -DWORKERS=1 -DBUG=TRIM_KEEPS_HINT */
#define SEAL_BEFORE_MOVE 1   /* A conditional reset loads the seal with EXACT still set. */
#define CLAIM_TRUSTS_TIE 2   /* slot_claim does not look at the tie again. */
#define STOP_CHECKED_EARLY 3 /* A start looks for a stop only before it locks its slot. */
#define FREEINGS_READ_LATE 4 /* await_freed loads `freeings` after it marks the slot. */
#define REFUSER_PASSED 5     /* A conditional reset locks with TO_DROP. */
#define TRIM_KEEPS_HINT 6    /* A trimmed slot still says that it has a hint. */

#define LOCKED 1
#define LIVE 2
#define PENDING 4
#define RUNNING 8
#define REUSABLE 16
#define AWAITED 32
#define ENDED 64
#define FILED 128
#define EXACT 256
#define LEAD_SHIFT 9
#define LEAD (3 << LEAD_SHIFT)
#define HINT (FILED | EXACT | LEAD)
#define KEEPING 2048
#define ONE_GENERATION 4096
#define GENERATION (7 * ONE_GENERATION)
#define NAMED (GENERATION | LIVE)

#define TO_KEEP 0
#define TO_DROP 1
#define TO_MOVE 2

/* Deadlines are 1 to LATEST. 2 and 3 share a unit of lead, and from 1 to 4 saturates it. */
#define LEAD_MOST 2
#define unit(deadline) ((deadline) >> 1)
#define min(a, b) ((a) < (b) -> (a) : (b))
#define lead_of(w) (((w) & LEAD) >> LEAD_SHIFT)
#define name_of(timer) ((timer) * ONE_GENERATION | LIVE)
#define is(bits) ((held & (bits)) != 0)

short word;
byte tie, deadline, seal, freeings;
bool stopped, slot_is_free = true;

/* A hint is known by its tie, and each of at most four calls makes one arming. */
#define TIES 5
mtype = { queued, handed_out, claiming };
mtype place[TIES];
byte due[TIES];
byte last_tie, calls;

/* What the contract says. Timers are numbered by their generations. */
byte started;      /* How many there have been. */
byte armed_for;    /* The deadline of the pending firing, or 0. */
bool in_callback;
byte releases;     /* Finished, of all timers. */
bool passed_over;  /* Under this lock, the queue has gone past a pending firing, */
bool rearmed;      /* and the holder has armed the timer. */
byte forbidden;    /* A bit for each timer whose callback must not run any more. */

/* ---- The slot's steps ---- */

/* Leaves `held` 0 on failure. */
inline slot_lock_if(mask, wanted, intent) {
    atomic {
        if
        :: (word & (mask)) != (wanted) -> held = 0
        :: (word & (mask | LOCKED)) == (wanted) ->
            held = word;
            word = (word | LOCKED | (intent == TO_KEEP) * KEEPING) & ~((intent == TO_MOVE) * EXACT)
        fi
    }
}

inline slot_unlock() {
    d_step {
        /* A firing that the holder has kept must not have lost its place in the order. */
        assert(!passed_over || stopped || !is(PENDING) || rearmed);
        passed_over = false;
        rearmed = false;
        word = held;
        held = 0
    }
}

/* With the posting that follows it. */
inline slot_refile() {
    held = held & ~HINT;
    if
    :: (held & (PENDING | RUNNING)) == PENDING ->
        held = held | FILED | EXACT;
        assert(place[tie] == 0);
        place[tie] = queued;
        due[tie] = deadline
    :: else
    fi
}

hidden short lead;

/* The seal is loaded in one step, and the tie stored in the next. */
inline slot_arm() {
    atomic {
        select (when : 1 .. LATEST);
        lead = lead_of(held) + unit(when) - unit(deadline);
        keeps_hint = is(FILED) && (!is(EXACT) || deadline > seal) && when > seal &&
                     (deadline <= when || (lead_of(held) < LEAD_MOST && lead > 0))
    }
    d_step {
        lead = lead_of(held) + unit(when) - unit(deadline);
        deadline = when;
        armed_for = when;
        rearmed = true;
        last_tie++;
        tie = last_tie;
        held = held | PENDING;
        if
        :: keeps_hint -> held = held & ~(EXACT | LEAD) | min(lead, LEAD_MOST) << LEAD_SHIFT
        :: else -> slot_refile()
        fi;
        keeps_hint = false;
        when = 0
    }
}

inline change_disarm() {
    d_step { held = held & ~PENDING; armed_for = 0 }
}

inline change_end() {
    d_step { held = held & ~PENDING | ENDED; armed_for = 0 }
}

/* Every timer has a release, which is the longer way. */
inline change_retire() {
    if
    :: (held & (ENDED | RUNNING)) == ENDED ->
        d_step { held = held | RUNNING; slot_unlock() }
        d_step {
            assert(!in_callback && releases == word / ONE_GENERATION);
            forbidden = forbidden | 1 << releases;
            releases++
        }
        slot_lock_if(LIVE, LIVE, TO_DROP);
        d_step { word = (held & (GENERATION | HINT)) + ONE_GENERATION; held = held & AWAITED }
        d_step { freeings = freeings + is(AWAITED); held = 0; slot_is_free = true }
    :: else -> slot_unlock()
    fi
}

inline await_freed() {
    do
    :: seen = freeings;
        slot_lock_if(NAMED, name_of(timer), TO_KEEP);
        if
        :: held == 0 -> seen = 0; break
        :: else -> d_step { held = held | AWAITED; slot_unlock() }
        fi;
#if BUG == FREEINGS_READ_LATE
        seen = freeings;
#endif
        freeings != seen
    od
}

/* ---- Calls ---- */

inline start() {
    atomic { !(word & LOCKED) -> held = word; word = (word | LOCKED | LIVE) & ~EXACT }
    if
    :: stopped && BUG != STOP_CHECKED_EARLY -> slot_unlock(); slot_is_free = true
    :: else ->
        atomic {
            started++;
            if
            :: held = held | LIVE
            :: held = held | LIVE | REUSABLE
            fi
        }
        slot_arm();
        slot_unlock()
    fi
}

inline reset(own, conditional) {
#if BUG == REFUSER_PASSED
    slot_lock_if(NAMED, name_of(timer), (conditional -> TO_DROP : TO_MOVE));
#else
    slot_lock_if(NAMED, name_of(timer), (conditional -> TO_KEEP : TO_MOVE));
#endif
    if
    :: held == 0
    :: else ->
        if
        :: stopped || is(ENDED) || !(is(PENDING | REUSABLE) || own) || conditional
        :: !stopped && !is(ENDED) && (is(PENDING | REUSABLE) || own) ->
#if BUG != SEAL_BEFORE_MOVE
            word = word & ~(is(EXACT) -> EXACT | KEEPING : 0); /* slot_begin_move */
#endif
            slot_arm()
        fi;
        slot_unlock()
    fi
}

inline cancel(waits) {
    slot_lock_if(NAMED, name_of(timer), TO_DROP);
    if
    :: held == 0
    :: else ->
        d_step {
            assert(is(PENDING) == (armed_for != 0));
            if
            :: !stopped && is(PENDING) && !is(RUNNING) -> forbidden = forbidden | 1 << timer
            :: else
            fi;
            change_end()
        }
        if
        :: waits && is(RUNNING) -> slot_unlock(); await_freed()
        :: else -> change_retire()
        fi
    fi;
    assert(!waits || releases > timer)
}

inline disarm() {
    slot_lock_if(NAMED, name_of(timer), TO_DROP);
    if
    :: held == 0
    :: else ->
        if
        :: stopped || !is(REUSABLE | RUNNING) -> change_end()
        :: else -> change_disarm()
        fi;
        change_retire()
    fi
}

bool stop_returned;

inline stop() {
    stopped = true;
    timer = word / ONE_GENERATION;
    slot_lock_if(NAMED, name_of(timer), TO_DROP);
    if
    :: held == 0
    :: else ->
        change_end();
        if
        :: is(RUNNING) -> slot_unlock(); timer = word / ONE_GENERATION; await_freed()
        :: else -> change_retire()
        fi
    fi;
    stop_returned = true
}

/* The first start is not counted. */
#define may_call (calls <= CALLS)

active [CALLERS] proctype caller() {
    short held;
    byte timer, when, seen;
    bool keeps_hint, option;
end:
    do
    :: atomic { may_call && slot_is_free && !stopped -> calls++; slot_is_free = false }
        start()
    :: atomic {
            may_call && started > 0 -> calls++;
            do
            :: timer + 1 < started -> timer++
            :: break
            od;
            if
            :: option = false
            :: option = true
            fi
        }
        if
        :: reset(false, option)
        :: cancel(option)
        :: option -> disarm()
        :: !option && timer == 0 && CALLERS > 1 -> stop()
        fi;
        d_step { timer = 0; option = false }
    od
}

/* ---- The queue ---- */

inline choose_hint(where) {
    if
    :: place[1] == where -> hint = 1
    :: place[2] == where -> hint = 2
    :: place[3] == where -> hint = 3
    :: place[4] == where -> hint = 4
    fi
}

inline drop_hint() {
    place[hint] = 0;
    due[hint] = 0
}

/* A zeroed word, and then block_use_locked, which changes nothing that another thread can act on.
 * The system may zero the rest of the slot, or keep it. */
inline table_trim() {
    atomic {
        slot_is_free && word & FILED ->
        word = word & (BUG == TRIM_KEEPS_HINT -> GENERATION | HINT : GENERATION);
        if
        :: tie = 0; deadline = 0
        :: skip
        fi
    }
}

inline inspect_locked() {
    if
    :: min(unit(deadline) - unit(due[hint]), LEAD_MOST) != lead_of(held) -> drop_hint()
    :: else ->
        if
        :: is(PENDING)
        :: drop_hint(); slot_refile()
        fi
    fi
}

/* slot_inspect, and what becomes of the hint. A verdict that keeps it is a skip, and so is another
 * round of slot_inspect_slowly, since the same hint may be chosen again. */
active proctype queue() {
    short held, loaded;
    byte hint;
    bool ties_differ;
end:
    do
    :: d_step { seal < LATEST -> seal++ }
    :: table_trim()
    :: atomic { choose_hint(queued); ties_differ = tie != hint }
        atomic {
            if
            :: word & EXACT && ties_differ -> drop_hint()
            :: (word & (EXACT | PENDING)) == (EXACT | PENDING) && !ties_differ ->
                if
                :: due[hint] <= seal -> place[hint] = handed_out
                :: skip
                fi
            :: else ->
                if
                :: (word & (LOCKED | KEEPING)) == LOCKED ->
                    passed_over = (word & (PENDING | RUNNING)) == PENDING
                :: (word & (LOCKED | KEEPING)) == (LOCKED | KEEPING)
                :: !(word & (LOCKED | FILED)) -> drop_hint()
                :: else -> loaded = word
                fi
            fi;
            ties_differ = false;
            hint = (loaded != 0 -> hint : 0)
        }
        if
        :: loaded == 0
        :: d_step { loaded != 0 && word != loaded -> loaded = 0; hint = 0 }
        :: d_step { loaded != 0 && word == loaded -> held = word; word = word | LOCKED; loaded = 0 }
            atomic { inspect_locked(); slot_unlock(); hint = 0 }
        fi
    od
}

/* ---- Firing ---- */

active [WORKERS] proctype worker() {
    short held;
    byte hint, timer, when, seen;
    bool keeps_hint;
end:
    do
    :: atomic { choose_hint(handed_out); place[hint] = claiming }
        if
        :: !(word & PENDING) /* slot_has_outlived, for a job that is sifted out. */
        :: tie == hint -> slot_lock_if(PENDING | EXACT, PENDING | EXACT, TO_DROP)
        :: tie != hint
        fi;
        if
        :: d_step { held == 0 -> drop_hint(); hint = 0 }
        :: d_step {
                held != 0 && ((tie != hint && BUG != CLAIM_TRUSTS_TIE) || stopped) ->
                drop_hint();
                hint = 0;
                word = held;
                held = 0
            }
        :: else ->
            d_step {
                assert(armed_for == due[hint] && armed_for <= seal && !is(RUNNING | ENDED));
                drop_hint();
                hint = 0;
                armed_for = 0;
                timer = held / ONE_GENERATION;
                held = held & ~(PENDING | HINT) | RUNNING
            }
            if
            :: atomic { may_call -> calls++ }
                slot_arm() /* It repeats. */
            :: skip
            fi;
            slot_unlock();

            d_step { assert(!in_callback); in_callback = true }
            if
            :: atomic { may_call -> calls++ }
                reset(true, false)
            :: skip
            fi;
            d_step { assert(!(forbidden >> timer & 1)); in_callback = false }

            slot_lock_if(NAMED, name_of(timer), TO_DROP);
            d_step { assert(is(RUNNING)); held = held & ~RUNNING }
            if
            :: !is(PENDING | REUSABLE) || stopped -> change_end()
            :: else -> d_step { slot_refile() }
            fi;
            change_retire();
            timer = 0
        fi
    od
}

/* ---- What must always hold ---- */

/* The hint will bring the slot up in time: it is queued and not late, or exact and on its way. */
#define serves(t) (place[t] != 0 && \
    (word & EXACT -> t == tie : place[t] == queued && due[t] <= deadline))
#define waits_to_fire ((word & (LOCKED | PENDING | RUNNING)) == PENDING && !stopped)

active proctype observer() {
end:
    if
    :: atomic {
            waits_to_fire && !(serves(1) || serves(2) || serves(3) || serves(4)) ->
            assert(false) /* The timer is lost. */
        }
    :: atomic { stop_returned && releases != started -> assert(false) /* It outlives the stop. */ }
    fi
}
