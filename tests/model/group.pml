/* Groups: timer/group/family.c, sweep.c and release.c, as start.c, cancel.c, fire.c and stop.c use
 * them. Each inline has the name of its function.
 *
 *   ROOT - INNER -+- OLD    is pending, as are the two groups
 *                 +- NEW    is started during the run
 *
 * One thread fires a timer, one cancels one, and a third starts NEW, or with RIVAL cancels too or
 * stops. Every timer has a release. It runs once, after its descendants' callbacks and releases,
 * and none is left out. A group that is cancelled has no descendant that ends as stopped.
 *
 * Slots are not reused, and a wait is one guarded step: slot.pml has those.
 *
 * check: -DBUG=0
 * check: -DRIVAL -DBUG=0
 * plant: -DBUG=JOINS_ENDED
 * plant: -DBUG=COMPLETES_EARLY
 * plant: -DBUG=LAST_CHILD_STAYS
 * plant: -DBUG=SWEEP_FORGOTTEN
 * plant: -DRIVAL -DBUG=PASSES_ENDING */
#define JOINS_ENDED 1      /* family_join does not look whether the parent has ended. */
#define COMPLETES_EARLY 2    /* release_and_free takes an empty list for no children. */
#define LAST_CHILD_STAYS 3 /* free_and_ascend does not go on to the parent. */
#define SWEEP_FORGOTTEN 4  /* finish_any does not call sweep_queue_add. */
#define PASSES_ENDING 5    /* slot_has_ended does not wait for the holder. */

#define ROOT 0
#define INNER 1
#define OLD 2
#define NEW 3
#define NONE 4
#define parent_of(i) (i == ROOT -> NONE : (i == INNER -> ROOT : INNER))
#define below(i) (i == ROOT -> 14 : (i == INNER -> 12 : 0)) /* A bit for each descendant. */

#define LOCKED 1
#define KEEPING 2
#define LIVE 4
#define PENDING 8
#define RUNNING 16
#define ENDED 32
#define is(bits) ((locked & (bits)) != 0)

byte word[NONE] = {12, 12, 12, 0}; /* LIVE | PENDING */
byte children[NONE] = {1, 1, 0, 0};
bool stopped;
/* A bit for each timer. */
byte listed = 1 << INNER | 1 << OLD, ended_by_stop, awaits_sweep;

#define has(set, i) ((set) >> (i) & 1)
#define first_child(i) (i == ROOT && has(listed, INNER) -> INNER : \
    (i != INNER || listed >> OLD == 0 -> NONE : (has(listed, NEW) -> NEW : OLD)))

/* What the contract says. */
byte started = 1 << ROOT | 1 << INNER | 1 << OLD;
byte in_callback, released, cancelled;

/* ---- One slot ---- */

/* Leaves `locked` 0 if the timer has been freed. */
inline change_lock(index) {
    atomic {
        (word[index] & LOCKED) == 0 ->
        self = index;
        locked = word[self];
        word[self] = word[self] | (locked != 0) * LOCKED
    }
}

inline change_unlock() {
    d_step { word[self] = locked; locked = 0 }
}

mtype = { ancestors_live, ancestor_stopped, ancestor_cancelled };

inline family_ancestry(index) {
    d_step { up = parent_of(index); ancestry = ancestors_live }
    do
    :: up == NONE -> break
    :: d_step {
            up != NONE &&
                ((word[up] & (LOCKED | KEEPING | ENDED)) != LOCKED || BUG == PASSES_ENDING) ->
            assert(word[up] & LIVE);
            if
            :: word[up] & ENDED ->
                ancestry = (has(ended_by_stop, up) -> ancestor_stopped : ancestor_cancelled)
            :: else
            fi;
            up = (ancestry == ancestor_cancelled -> NONE : parent_of(up))
        }
    od
}

/* Leaves the answer in `ancestry`. */
inline change_is_doomed() {
    if
    :: stopped -> ancestry = ancestor_stopped
    :: else -> family_ancestry(self)
    fi
}

inline change_end(by_stop) {
    atomic {
        locked = locked & ~PENDING | ENDED;
        ended_by_stop = ended_by_stop | (by_stop) << self;
        cancelled = cancelled | !(by_stop) << self;
        ancestry = 0
    }
}

inline change_end_doomed() {
    if
    :: !is(ENDED) -> family_ancestry(self); change_end(ancestry != ancestor_cancelled)
    :: else -> ancestry = 0
    fi
}

/* Ends the locked timer, for the reason that stands. */
inline cancel_locked() {
    change_is_doomed();
    if
    :: ancestry == ancestors_live && !is(ENDED) -> change_end(false)
    :: else -> change_end_doomed()
    fi
}

/* ---- Completing and sweeping ---- The parent's lock is held for one step. */

#define has_children (BUG == COMPLETES_EARLY -> first_child(self) != NONE : children[self] > 0)

inline change_complete() {
    do
    :: locked == 0 -> break
    :: locked != 0 && (!is(ENDED) || is(RUNNING) || has_children) -> change_unlock()
    :: else ->
        d_step { locked = locked | RUNNING; change_unlock() }
        d_step {
            assert(!has(released | in_callback, self) && (started & ~released & below(self)) == 0);
            released = released | 1 << self
        }
        change_lock(self);
        d_step { /* family_leave */
            self == ROOT || !(word[parent_of(self)] & LOCKED) ->
            awaits_sweep = awaits_sweep & ~(1 << self);
            listed = listed & ~(1 << self);
            up = parent_of(self);
            if
            :: up != NONE ->
                children[up]--;
                up = (children[up] == 0 && word[up] & ENDED -> up : NONE)
            :: else
            fi
        }
        d_step { word[self] = 0; locked = 0 }
        if
        :: up != NONE && BUG != LAST_CHILD_STAYS -> change_lock(up)
        :: else
        fi;
        up = NONE
    od
}

/* sweep_and_complete, with sweep_step inside it. */
inline sweep_run(group) {
    do
    :: d_step {
            locked != 0 && first_child(self) == NONE ->
            awaits_sweep = awaits_sweep & ~(1 << self)
        }
        break
    :: locked == 0 -> break
    :: locked != 0 && first_child(self) != NONE ->
        do
        :: d_step {
                locked != 0 && first_child(self) != NONE ->
                up = first_child(self);
                change_unlock()
            }
            d_step { change_lock(up); up = NONE }
            if
            :: locked != 0 -> change_end_doomed()
            :: else
            fi
        :: locked == 0 || first_child(self) == NONE -> break
        od;
        if
        :: locked != 0 && (is(RUNNING) || children[self] > 0) ->
            d_step { !(word[parent_of(self)] & LOCKED) -> listed = listed & ~(1 << self) }
        :: else
        fi;
        change_complete();
        change_lock(group)
    od;
    change_complete()
}

/* ---- The threads ---- */

#define LOCALS byte locked, self, up = NONE, timer; mtype ancestry
#define is_gone(i) ((started & ~released & (below(i) | 1 << i)) == 0)

#ifdef RIVAL
#define CANCELLERS 2
#define LAST OLD
#else
#define CANCELLERS 1
#define LAST NEW

active proctype starter() {
    LOCALS;
    word[NEW] = LIVE | LOCKED;
    d_step { change_lock(INNER); word[INNER] = word[INNER] | (locked != 0) * KEEPING }
    if
    :: locked != 0 && (!is(ENDED) || BUG == JOINS_ENDED) -> family_ancestry(INNER)
    :: else
    fi;
    atomic {
        if
        :: ancestry == ancestors_live ->
            children[INNER]++;
            listed = listed | 1 << NEW;
            started = started | 1 << NEW
        :: else
        fi;
        word[INNER] = locked
    }
    word[NEW] = (has(started, NEW) -> LIVE | PENDING : 0)
}
#endif

inline stop() {
    stopped = true;
    for (timer : ROOT .. LAST) {
        change_lock(LAST - timer); /* Descendants first, which leaves them most to the ancestry. */
        if
        :: locked != 0 -> change_end_doomed(); change_complete()
        :: else
        fi
    }
    word[ROOT] == 0;
    assert(released == started)
}

/* tick_cancel_wait. A tick_cancel does the same without the wait, or nothing. */
active [CANCELLERS] proctype canceller() {
    LOCALS;
    if
#ifdef RIVAL
    :: _pid == 1 -> stop()
#endif
    :: atomic { select (timer : ROOT .. OLD) }
        change_lock(timer);
        if
        :: locked != 0 -> cancel_locked(); sweep_run(timer)
        :: else
        fi;
        word[timer] == 0;
        assert(is_gone(timer))
    fi
}

active proctype worker() {
    LOCALS;
    atomic { select (timer : ROOT .. LAST) }
    change_lock(timer);
    if
    :: is(PENDING) -> change_is_doomed()
    :: else
    fi;
    if
    :: ancestry == ancestors_live ->
        d_step { locked = locked & ~PENDING | RUNNING; ancestry = 0; change_unlock() }
        d_step { assert(!has(released, timer)); in_callback = 1 << timer }
        d_step { in_callback = 0 }
        change_lock(timer);
        locked = locked & ~RUNNING;
        change_is_doomed();
        if
        :: ancestry == ancestors_live && !is(ENDED) ->
            change_end(false);
            awaits_sweep = awaits_sweep | (children[self] > 0 && BUG != SWEEP_FORGOTTEN) << self
        :: else -> change_end_doomed()
        fi;
        change_complete();
        if
        :: has(awaits_sweep, timer) && !stopped -> change_lock(timer); sweep_run(timer)
        :: else
        fi
    :: else -> d_step { word[self] = (locked != 0 -> locked : word[self]); locked = 0 }
    fi
}

#define ends_alike(i) (!has(cancelled, i) || (ended_by_stop & below(i)) == 0)
#define is_swept(i) (!has(cancelled | ended_by_stop, i) || is_gone(i))

active proctype observer() {
    timeout;
    assert(is_swept(ROOT) && is_swept(INNER) && is_swept(OLD) && is_swept(NEW));
    assert(ends_alike(ROOT) && ends_alike(INNER))
}
