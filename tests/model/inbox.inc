/* Pushing, emptying and gathering, as timer/queue/inbox.c and queues.c do them, for the model of the
 * alarm. Armer 0 pushes three entries through a ring of two, and armer 1 pushes one and exits.
 * Deadlines are 1 and 2. The lists of inboxes are sets, and a mutex is one guarded step. */
#define ARMERS 2
#define INBOX_ENTRIES 2
#define AT_ONCE 0 /* TIME_MIN, or the present. */
#define LATEST 2
#define NEVER 3

typedef inbox {
    byte entries[INBOX_ENTRIES];
    byte pushed, taken;
    bool listed, freed
}
inbox inboxes[ARMERS];
byte announced, later, emptying; /* A bit for each inbox. */
bool queues_locked, gathering;

byte wake_at;
byte arming; /* Calls in progress. */
/* A bit for each deadline that has an entry: in a queue, in an inbox, and anywhere. */
byte queued;
#define in_inbox(i) (1 << inboxes[i].entries[0] | 1 << inboxes[i].entries[1])
#define unfired (queued | in_inbox(0) | in_inbox(1))

#define may_push(own) (inboxes[own].pushed < (own == 0 -> 3 : 1))
#define inbox_count(i) (inboxes[i].pushed - inboxes[i].taken)
#define first_of(deadlines) ((deadlines) & 2 -> 1 : ((deadlines) & 4 -> 2 : NEVER))
#define dispatch_next (gathering -> AT_ONCE : first_of(queued))

inline queues_lock() {
    d_step { !queues_locked -> queues_locked = true }
}

/* Its loop of compare-and-swap is one step, since nothing else depends on the failures. */
inline inbox_push(own) {
    atomic {
        may_push(own);
        arming++;
        select (deadline : 1 .. LATEST);
        assert(inbox_count(own) < INBOX_ENTRIES);
        inboxes[own].entries[inboxes[own].pushed % INBOX_ENTRIES] = deadline;
        inboxes[own].pushed++
    }
    if
    :: inboxes[own].listed
    :: d_step { !inboxes[own].listed -> inboxes[own].listed = true }
        d_step {
            assert(!((announced | later | emptying) >> own & 1));
            announced = announced | 1 << own
        }
    fi
}

inline inbox_empty_locked(i) {
    d_step {
        assert(!inboxes[i].freed);
        queued = (queued | in_inbox(i)) & ~1;
        inboxes[i].entries[0] = 0;
        inboxes[i].entries[1] = 0;
        inboxes[i].taken = inboxes[i].pushed
    }
}

inline announced_collect_locked() {
    later = later | announced;
    announced = 0
}

/* maintenance_assist, which follows each push and its wake, or maintenance_assist_last. */
inline maintenance_assist(own) {
    if
    :: own == 1 || inbox_count(own) == INBOX_ENTRIES ->
        queues_lock();
        d_step {
            inbox_empty_locked(own);
            if
            :: own == 1 && inboxes[own].listed ->
                announced_collect_locked()
            :: else
            fi;
            inboxes[own].freed = own == 1;
            later = later & ~(inboxes[own].freed << own);
            emptying = emptying & ~(inboxes[own].freed << own);
            queues_locked = false
        }
    :: else
    fi
}

/* A budget may run out before any inbox. `gathered` says whether it has not. */
inline queues_gather_locked(any_queue) {
    d_step {
        if
        :: !gathering ->
            gathering = any_queue;
            announced_collect_locked();
            emptying = emptying | later;
            later = 0
        :: else /* It completes the last one instead. */
        fi
    }
    do
    :: d_step { emptying == 0 -> gathering = false; gathered = true }
        break
    :: d_step { emptying != 0 -> gathered = false }
        break
    :: atomic {
            if
            :: emptying & 1 -> next_inbox = 0
            :: emptying & 2 -> next_inbox = 1
            fi;
            emptying = emptying & ~(1 << next_inbox);
            inboxes[next_inbox].listed = false
        }
        inbox_empty_locked(next_inbox);
        next_inbox = 0
    od
}

/* The clock may read anything, and a pass may stop at any limit. */
inline dispatch_run() {
    queues_lock();
    queues_gather_locked(true);
    atomic {
        if
        :: gathered -> queued = queued & ~2
        :: gathered -> queued = 0
        :: skip
        fi;
        gathered = false;
        queues_locked = false
    }
}
