/* One slot and its entries: timer/slot/slot.h and slot.c, as start.c, cancel.c, reset.c, fire.c,
 * release.c and stop.c use them. Each inline has the name of its function. After the first start,
 * the callers and the callback share CALLS calls, on any handle that was ever given out. With two
 * callers, a call may be a stop. The slot may be reused as soon as it is free, or with TRIMS wiped.
 * With RELEASES every timer has a release, and without it none.
 *
 * The queue is any set of entries, looked at in any order, which includes what the heap, the wheel
 * and compaction do. Waiting for the lock bit is one guarded step.
 *
 * check: -DCALLERS=1 -DCALLS=2 -DLATEST=4 -DWORKERS=1 -DBUG=0
 * check: -DCALLERS=1 -DCALLS=3 -DLATEST=2 -DWORKERS=1 -DTRIMS -DBUG=0
 * check: -DCALLERS=2 -DCALLS=3 -DLATEST=1 -DWORKERS=1 -DRELEASES -DBUG=0
 * check: -DCALLERS=2 -DCALLS=2 -DLATEST=1 -DWORKERS=2 -DBUG=0
 * plant: -DCALLERS=1 -DCALLS=2 -DLATEST=4 -DWORKERS=1 -DBUG=LOOKS_BEFORE_MOVE
 * plant: -DCALLERS=1 -DCALLS=2 -DLATEST=2 -DWORKERS=1 -DBUG=CLAIM_LOOKS_ONCE
 * plant: -DCALLERS=2 -DCALLS=2 -DLATEST=1 -DWORKERS=1 -DBUG=STOP_CHECKED_EARLY
 * plant: -DCALLERS=1 -DCALLS=2 -DLATEST=2 -DWORKERS=1 -DBUG=REFUSER_PASSED
 * plant: -DCALLERS=2 -DCALLS=2 -DLATEST=1 -DWORKERS=1 -DRELEASES -DBUG=FREES_AWAITED
 * plant: -DCALLERS=1 -DCALLS=2 -DLATEST=1 -DWORKERS=1 -DRELEASES -DBUG=RELEASES_RUNNING
 * plant: -DCALLERS=1 -DCALLS=2 -DLATEST=1 -DWORKERS=1 -DTRIMS -DBUG=WIPES_UNLOCKED */
#define LOOKS_BEFORE_MOVE 1  /* A conditional reset loads `dispatched_until` while still EXACT. */
#define CLAIM_LOOKS_ONCE 2   /* There is no slot_confirm_claim. */
#define STOP_CHECKED_EARLY 3 /* A start looks for a stop only before it locks its slot. */
#define REFUSER_PASSED 4     /* A conditional reset locks with LOCK_TO_DROP. */
#define FREES_AWAITED 5      /* slot_try_free does not mind a waiter. */
#define RELEASES_RUNNING 6   /* slot_try_begin_release does not mind a running callback. */
#define WIPES_UNLOCKED 7     /* slot_wipe does not take the lock. */

#define LOCKED 1
#define LIVE 2
#define PENDING 4
#define RUNNING 8
#define REUSABLE 16
#define AWAITED 32
#define ENDED 64
#define QUEUED 128
#define EXACT 256
#define OFFSET_SHIFT 9
#define OFFSET (3 << OFFSET_SHIFT)
#define ENTRY (QUEUED | EXACT | OFFSET)
#define KEEPING 2048
#define ONE_GENERATION 4096
#define GENERATION (7 * ONE_GENERATION)
#define WIPED GENERATION /* A zeroed word: no timer has its generation. */
#define NAMED (GENERATION | LIVE)

#define LOCK_TO_KEEP 0
#define LOCK_TO_DROP 1
#define LOCK_TO_MOVE 2

/* Deadlines are 1 to LATEST. 2 and 3 share a unit of offset, and from 1 to 4 saturates it. */
#define OFFSET_MOST 2
#define unit(deadline) ((deadline) >> 1)
#define min(a, b) ((a) < (b) -> (a) : (b))
#define offset_of(w) (((w) & OFFSET) >> OFFSET_SHIFT)
#define name_of(timer) ((timer) * ONE_GENERATION | LIVE)
#define is(bits) ((locked & (bits)) != 0)

short word;
byte sequence, deadline, dispatched_until;
byte parked; /* A bit for each caller. */
bool stopped, slot_is_free = true;

/* An entry is known by its sequence, and each of at most four calls makes one arming. */
#define SEQUENCES 5
mtype = { queued, handed_out, claiming };
mtype place[SEQUENCES];
byte due[SEQUENCES];
byte last_sequence, calls;

/* What the contract says. Timers are numbered by their generations. */
byte started;      /* How many there have been. */
byte armed_for;    /* The deadline of the pending firing, or 0. */
bool in_callback;
byte releases;     /* Finished, of all timers. */
bool passed_over;  /* Under this lock, the queue has gone past a pending firing, */
bool rearmed;      /* and the holder has armed the timer. */
byte forbidden;    /* A bit for each timer whose callback must not run any more. */

/* ---- The slot's steps ---- */

/* Leaves `locked` 0 on failure. */
inline slot_lock_if(mask, wanted, mode) {
    atomic {
        if
        :: (word & (mask)) != (wanted) -> locked = 0
        :: (word & (mask | LOCKED)) == (wanted) ->
            locked = word;
            word = (word | LOCKED | (mode == LOCK_TO_KEEP) * KEEPING) &
                   ~((mode == LOCK_TO_MOVE) * EXACT)
        fi
    }
}

inline slot_unlock() {
    d_step {
        /* A firing that the holder has kept must not have lost its place in the order. */
        assert(!passed_over || stopped || !is(PENDING) || rearmed);
        passed_over = false;
        rearmed = false;
        word = locked;
        locked = 0
    }
}

/* With the push that follows it. */
inline slot_requeue() {
    locked = locked & ~ENTRY;
    if
    :: (locked & (PENDING | RUNNING)) == PENDING ->
        locked = locked | QUEUED | EXACT;
        assert(place[sequence] == 0);
        place[sequence] = queued;
        due[sequence] = deadline
    :: else
    fi
}

hidden short offset;

/* `dispatched_until` is loaded in one step, and the sequence stored in the next. */
inline slot_arm() {
    atomic {
        select (when : 1 .. LATEST);
        offset = offset_of(locked) + unit(when) - unit(deadline);
        keeps_entry = is(QUEUED) && (!is(EXACT) || deadline > dispatched_until) &&
                      when > dispatched_until &&
                      (deadline <= when || (offset_of(locked) < OFFSET_MOST && offset > 0))
    }
    d_step {
        offset = offset_of(locked) + unit(when) - unit(deadline);
        deadline = when;
        armed_for = when;
        rearmed = true;
        last_sequence++;
        sequence = last_sequence;
        locked = locked | PENDING;
        if
        :: keeps_entry ->
            locked = locked & ~(EXACT | OFFSET) | min(offset, OFFSET_MOST) << OFFSET_SHIFT
        :: else -> slot_requeue()
        fi;
        keeps_entry = false;
        when = 0
    }
}

/* For a post, which is due at once: with the unlock and the submit that follow it. */
inline slot_arm_unqueued() {
    d_step {
        deadline = 1;
        armed_for = 1;
        rearmed = true;
        last_sequence++;
        sequence = last_sequence;
        locked = locked & ~ENTRY | PENDING | EXACT;
        place[sequence] = handed_out;
        due[sequence] = 1;
        slot_unlock()
    }
}

inline change_disarm() {
    d_step { locked = locked & ~PENDING; armed_for = 0 }
}

inline change_end() {
    d_step { locked = locked & ~PENDING | ENDED; armed_for = 0 }
}

/* The contract is done with the timer: its release runs, or without one its slot is freed. */
inline note_release() {
    assert(!in_callback && releases == word / ONE_GENERATION);
    forbidden = forbidden | 1 << releases;
    releases++
}

inline slot_free(old) {
#ifndef RELEASES
    note_release();
#endif
    word = (old & (GENERATION | ENTRY)) + ONE_GENERATION
}

/* Its load and its compare-and-swap are one step, since a failure leads to the longer way, which
 * is always open. So are those of the other shortcuts. */
inline slot_try_free(mask, wanted) {
    d_step {
        (word & (NAMED | LOCKED | mask | (BUG != FREES_AWAITED) * AWAITED)) ==
            (name_of(timer) | wanted) ->
        slot_free(word);
        armed_for = 0;
        slot_is_free = true
    }
}

inline change_free() {
    d_step { slot_free(locked); locked = locked & AWAITED }
    d_step { parked = (is(AWAITED) -> 0 : parked); locked = 0; slot_is_free = true }
}

inline change_complete() {
    if
    :: (locked & (ENDED | RUNNING)) == ENDED ->
#ifdef RELEASES
        d_step { locked = locked | RUNNING; slot_unlock() }
        d_step { note_release() }
        slot_lock_if(LIVE, LIVE, LOCK_TO_DROP);
#endif
        change_free()
    :: else -> slot_unlock()
    fi
}

/* It parks on the generation. A wake that is meant for an earlier timer only sends it round again.
 */
inline slot_await_free() {
    slot_lock_if(NAMED, name_of(timer), LOCK_TO_KEEP);
    if
    :: locked == 0
    :: else ->
        d_step { locked = locked | AWAITED; slot_unlock() }
        do
        :: (word & NAMED) != name_of(timer) -> break
        :: d_step { (word & NAMED) == name_of(timer) -> parked = parked | 1 << _pid }
            !(parked >> _pid & 1)
        od
    fi
}

/* ---- Calls ---- */

inline start() {
    atomic { !(word & LOCKED) -> locked = word; word = (word | LOCKED | LIVE) & ~EXACT }
    if
    :: stopped && BUG != STOP_CHECKED_EARLY -> slot_unlock(); slot_is_free = true
    :: else ->
        atomic {
            started++;
            if
            :: locked = locked | LIVE
            :: locked = locked | LIVE | REUSABLE
            fi
        }
        if
        :: slot_arm(); slot_unlock()
        :: slot_arm_unqueued()
        fi
    fi
}

inline reset(own, conditional) {
#if BUG == REFUSER_PASSED
    slot_lock_if(NAMED, name_of(timer), (conditional -> LOCK_TO_DROP : LOCK_TO_MOVE));
#else
    slot_lock_if(NAMED, name_of(timer), (conditional -> LOCK_TO_KEEP : LOCK_TO_MOVE));
#endif
    if
    :: locked == 0
    :: else ->
        if
        :: stopped || is(ENDED) || !(is(PENDING | REUSABLE) || own) || conditional
        :: !stopped && !is(ENDED) && (is(PENDING | REUSABLE) || own) ->
#if BUG != LOOKS_BEFORE_MOVE
            word = word & ~(is(EXACT) -> EXACT | KEEPING : 0); /* slot_begin_move */
#endif
            slot_arm()
        fi;
        slot_unlock()
    fi
}

/* The look for a stop has gone before. */
inline cancel_quickly() {
#ifdef RELEASES
    d_step {
        (word & (NAMED | LOCKED | PENDING | (BUG != RELEASES_RUNNING) * RUNNING)) ==
            (name_of(timer) | PENDING) ->
        word = word & ~PENDING | RUNNING | ENDED; /* slot_try_begin_release */
        armed_for = 0;
        forbidden = forbidden | 1 << timer
    }
    d_step { note_release() }
    if
    :: slot_try_free(0, 0)
    :: slot_lock_if(LIVE, LIVE, LOCK_TO_DROP); change_free()
    fi
#else
    slot_try_free(PENDING | RUNNING, PENDING)
#endif
}

inline cancel(waits) {
    slot_lock_if(NAMED, name_of(timer), LOCK_TO_DROP);
    if
    :: locked == 0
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
        :: waits && is(RUNNING) -> slot_unlock(); slot_await_free()
        :: else -> change_complete()
        fi
    fi;
    assert(!waits || releases > timer)
}

inline disarm() {
    slot_lock_if(NAMED, name_of(timer), LOCK_TO_DROP);
    if
    :: locked == 0
    :: else ->
        if
        :: stopped || !is(REUSABLE | RUNNING) -> change_end()
        :: else -> change_disarm()
        fi;
        change_complete()
    fi
}

bool stop_returned;

inline stop() {
    stopped = true;
    timer = word / ONE_GENERATION;
    slot_lock_if(NAMED, name_of(timer), LOCK_TO_DROP);
    if
    :: locked == 0
    :: else ->
        change_end();
        if
        :: is(RUNNING) -> slot_unlock(); timer = word / ONE_GENERATION; slot_await_free()
        :: else -> change_complete()
        fi
    fi;
    stop_returned = true
}

/* The first start is not counted. */
#define may_call (calls <= CALLS)

active [CALLERS] proctype caller() {
    short locked;
    byte timer, when;
    bool keeps_entry, option;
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
        :: !stopped && !option ->
            if
            :: cancel_quickly()
            :: skip
            fi
        :: option -> disarm()
        :: !option && timer == 0 && CALLERS > 1 -> stop()
        fi;
        d_step { timer = 0; option = false }
    od
}

/* ---- The queue ---- */

inline choose_entry(where) {
    if
    :: place[1] == where -> entry = 1
    :: place[2] == where -> entry = 2
    :: place[3] == where -> entry = 3
    :: place[4] == where -> entry = 4
    fi
}

inline drop_entry() {
    place[entry] = 0;
    due[entry] = 0
}

inline slot_inspect_locked() {
    if
    :: min(unit(deadline) - unit(due[entry]), OFFSET_MOST) != offset_of(locked) -> drop_entry()
    :: else ->
        if
        :: is(PENDING)
        :: drop_entry(); slot_requeue()
        fi
    fi
}

/* slot_inspect, and what becomes of the entry. A status that keeps it is a skip, and so is another
 * round of slot_inspect_slowly, since the same entry may be chosen again. */
active proctype queue() {
    short locked, loaded;
    byte entry;
    bool sequences_differ;
end:
    do
    :: d_step { dispatched_until < LATEST -> dispatched_until++ }
    :: atomic { choose_entry(queued); sequences_differ = sequence != entry }
        atomic {
            if
            :: word & EXACT && sequences_differ -> drop_entry()
            :: (word & (EXACT | PENDING)) == (EXACT | PENDING) && !sequences_differ ->
                if
                :: due[entry] <= dispatched_until -> place[entry] = handed_out
                :: skip
                fi
            :: else ->
                if
                :: (word & (LOCKED | KEEPING)) == LOCKED ->
                    passed_over = (word & (PENDING | RUNNING)) == PENDING
                :: (word & (LOCKED | KEEPING)) == (LOCKED | KEEPING)
                :: !(word & (LOCKED | QUEUED)) -> drop_entry()
                :: else -> loaded = word
                fi
            fi;
            sequences_differ = false;
            entry = (loaded != 0 -> entry : 0)
        }
        if
        :: loaded == 0
        :: d_step { loaded != 0 && word != loaded -> loaded = 0; entry = 0 }
        :: d_step {
                loaded != 0 && word == loaded ->
                locked = word;
                word = word | LOCKED;
                loaded = 0
            }
            atomic { slot_inspect_locked(); slot_unlock(); entry = 0 }
        fi
    od
}

#ifdef TRIMS
/* slot_wipe and memory_discard, beside the queue, and then block_use_locked. The system may zero
 * the rest of the slot, or keep it. */
active proctype trimmer() {
    short locked;
end:
    d_step { slot_is_free && started > 0 -> slot_is_free = false }
    if
    :: d_step { !(word & (QUEUED | LOCKED)) || BUG == WIPES_UNLOCKED -> locked = word }
    :: else -> slot_lock_if(0, 0, LOCK_TO_DROP)
    fi;
    atomic {
        word = WIPED;
        locked = locked & GENERATION;
        if
        :: sequence = 0; deadline = 0
        :: skip
        fi
    }
    d_step { assert(word == WIPED); word = locked; locked = 0; slot_is_free = true }
}
#endif

/* ---- Firing ---- */

inline finish_any() {
    slot_lock_if(NAMED, name_of(timer), LOCK_TO_DROP);
    d_step { assert(is(RUNNING)); locked = locked & ~RUNNING }
    if
    :: !is(PENDING | REUSABLE) || stopped -> change_end()
    :: else -> d_step { slot_requeue() }
    fi;
    change_complete()
}

active [WORKERS] proctype worker() {
    short locked;
    byte entry, timer, when;
    bool keeps_entry;
end:
    do
    :: atomic { choose_entry(handed_out); place[entry] = claiming }
        if
        :: !(word & PENDING) /* slot_has_outlived, for a job that is purged. */
        :: sequence == entry -> slot_lock_if(PENDING | EXACT, PENDING | EXACT, LOCK_TO_DROP)
        :: sequence != entry
        fi;
        if
        :: d_step { locked == 0 -> drop_entry(); entry = 0 }
        :: d_step {
                locked != 0 && ((sequence != entry && BUG != CLAIM_LOOKS_ONCE) || stopped) ->
                drop_entry();
                entry = 0;
                word = locked;
                locked = 0
            }
        :: else ->
            d_step {
                assert(armed_for == due[entry] && !is(RUNNING | ENDED));
                assert(armed_for <= dispatched_until || !is(QUEUED));
                drop_entry();
                entry = 0;
                armed_for = 0;
                timer = locked / ONE_GENERATION;
                locked = locked & ~(PENDING | ENTRY) | RUNNING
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

            if
#ifndef RELEASES
            :: slot_try_free(PENDING | REUSABLE | ENDED, 0)
#endif
            :: finish_any()
            fi;
            timer = 0
        fi
    od
}

/* ---- What must always hold ---- */

/* The entry will bring the slot up in time: it is queued and not late, or exact and on its way. */
#define serves(t) (place[t] != 0 && \
    (word & EXACT -> t == sequence : place[t] == queued && due[t] <= deadline))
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
