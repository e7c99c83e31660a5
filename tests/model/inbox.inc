/* Posting and draining, as timer/inbox.c does it, for the two models of waking. Armer 0 posts two
 * hints and armer 1 posts one, each to its own inbox, for deadlines 1 and 2. */
#define ARMERS 2
#define NO_INBOX ARMERS
#define POSTS 2
#define DAWN 0
#define LATEST 2
#define NEVER 3

typedef inbox {
    byte hints[POSTS];
    byte pushed, drained, next_listed;
    bool listed
}
inbox inboxes[ARMERS];
byte top = NO_INBOX;

byte wake_at;
byte arming; /* Calls in progress. */
byte unfired[LATEST + 1], in_heap[LATEST + 1];

#define may_post(own) (inboxes[own].pushed < POSTS - own)
#define first_of(counts) (counts[1] > 0 -> 1 : (counts[2] > 0 -> 2 : NEVER))

/* Its loop of compare-and-swap is one step, since nothing else depends on the failures. */
inline inbox_push(own) {
    atomic {
        may_post(own);
        arming++;
        select (deadline : 1 .. LATEST);
        unfired[deadline]++;
        inboxes[own].hints[inboxes[own].pushed] = deadline;
        inboxes[own].pushed++
    }
    if
    :: inboxes[own].listed
    :: atomic { !inboxes[own].listed -> inboxes[own].listed = true }
        d_step { inboxes[own].next_listed = top; top = own }
    fi
}

inline inbox_drain() {
    d_step {
        do
        :: inboxes[draining].drained < inboxes[draining].pushed ->
            in_heap[inboxes[draining].hints[inboxes[draining].drained]]++;
            inboxes[draining].hints[inboxes[draining].drained] = 0;
            inboxes[draining].drained++
        :: else -> break
        od;
        skip
    }
}

inline inbox_drain_all() {
    d_step { following = top; top = NO_INBOX }
    do
    :: following == NO_INBOX -> break
    :: d_step {
            following != NO_INBOX ->
            draining = following;
            following = inboxes[draining].next_listed;
            inboxes[draining].next_listed = 0
        }
#if BUG == UNLISTED_LATE
        inbox_drain();
        inboxes[draining].listed = false
#else
        inboxes[draining].listed = false;
        inbox_drain()
#endif
    od;
    draining = 0
}

/* The clock may read anything, and a poll may stop at any limit. */
inline fire_due() {
    atomic {
        do
        :: in_heap[1] > 0 -> unfired[1]--; in_heap[1]--
        :: in_heap[1] == 0 && in_heap[2] > 0 -> unfired[2]--; in_heap[2]--
        :: break
        od
    }
}
