/* A scenario: the ingredients from which a seed draws one small script. */
#ifndef TESTS_SCHEDULE_SCENARIO_H
#define TESTS_SCHEDULE_SCENARIO_H

#include <stdbool.h>
#include <stdint.h>

enum driver {
    ON_NANOSLEEP = 1 << 0,
    ON_TIMERFD = 1 << 1,
    ON_SPIN = 1 << 2,
    ON_POLL = 1 << 3,
    ON_ALARM = 1 << 4,
    ON_MANUAL = 1 << 5,
};

enum pool {
    NO_WORKERS = 1 << 0,
    ONE_WORKER = 1 << 1,
    TWO_WORKERS = 1 << 2,
    THREE_WORKERS = 1 << 3,
    HOST_THREADS = 1 << 4, /* The host's executor, on two threads. */
    HOST_INLINE = 1 << 5,  /* The host's executor, inside `submit`. */
    POLLERS = 1 << 6,      /* Two polling workers. Drawn only for ON_POLL and ON_ALARM. */
    OWN_POOL = ONE_WORKER | TWO_WORKERS | THREE_WORKERS,
};

enum trait {
    WITH_RELEASE = 1 << 0,
    REUSABLE = 1 << 1,
    DISARMED = 1 << 2,
    REPEATING = 1 << 3,
    FIXED_DELAY = 1 << 4,
    IN_LANE = 1 << 5,
    DIRECT = 1 << 6,
    URGENT = 1 << 7,
    POSTED = 1 << 8,
    GROUP = 1 << 9,        /* Then the first timer is one, and most others have a parent. */
    NO_CALLBACK = 1 << 10, /* For a group. */
};

enum action {
    START = 1 << 0,
    REPLACE = 1 << 1, /* Cancels, and starts another in the slot that this frees. */
    CANCEL = 1 << 2,
    CANCEL_WAIT = 1 << 3,
    DISARM = 1 << 4,
    RESET = 1 << 5,
    RESET_IF = 1 << 6,
    SET_PERIOD = 1 << 7,
    IS_PENDING = 1 << 8,
    STOP = 1 << 9,
    NEXT_DEADLINE = 1 << 10,
    DRAIN = 1 << 11,
    CHURN = 1 << 12, /* Starts and cancels enough timers to fill an inbox. */
    EXIT_THREAD = 1 << 13,
    TRIGGER = 1 << 14,
    DISARM_WAIT = 1 << 15,
    WAIT = 1 << 16,
    GROUP_WAIT = 1 << 17,
    FINISH = 1 << 18,
    FOR_EACH = 1 << 19,
    POLL = 1 << 20,       /* Beside the host's loop. */
    VAIN_RESET = 1 << 21, /* Its conditions are sure to refuse it. */
    /* For callbacks only. */
    IS_CURRENT = 1 << 22,
    BLOCK = 1 << 23,
};

/* When the service is destroyed. */
enum ending {
    AT_REST,
    AFTER_ACTORS,   /* While timers fire, and the actors' threads exit. */
    AFTER_CALLBACK, /* While the call that armed the one timer may not have returned. */
    DURING_CALL,    /* While the one actor's wait for a callback, or its visit, may not have. */
};

/* A mistake of the host's, to show that a check can fail. */
enum mistake {
    NO_MISTAKE,
    DROPS_ALARM,
    DROPS_JOB,
    FREES_AFTER_CANCEL,
    WRITES_AFTER_ARMING,
};

struct scenario {
    const char *name;
    uint32_t drivers, pools; /* One of each is drawn. */
    uint32_t traits;         /* Each timer gets about half of them. */
    int timers;              /* Up to so many are started before the actors set off. */
    int actors;              /* Threads that call the service. */
    uint32_t actions, callback_actions;
    bool crowded; /* The timers share two lanes and the first few deadlines. */
    bool tied;    /* Every deadline is the first beat or just after it. */
    bool capped;  /* The service has max_timers, max_posts or both. */
    enum ending ending;
    enum { NEVER_REFUSED, REFUSED_ONCE_CREATED, REFUSED_FROM_START } resources;
    enum mistake mistake;
    int rarity; /* Its races are seldom met, so it plays 2 to this power times as many seeds. */
};

/* Ends with one that has no name. */
extern const struct scenario scenarios[];

#endif
