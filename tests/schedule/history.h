/* What happened in a run, judged against tickpool.h: for each timer, or group with all its
 * descendants, there must be one order of the calls and firings, each at an instant within its own
 * span, in which every result is right. */
#ifndef TESTS_SCHEDULE_HISTORY_H
#define TESTS_SCHEDULE_HISTORY_H

#include <tickpool.h>

enum event_kind {
    EVENT_START,
    EVENT_CANCEL,
    EVENT_CANCEL_WAIT,
    EVENT_DISARM,
    EVENT_RESET,
    EVENT_SET_PERIOD,
    EVENT_IS_PENDING,
    EVENT_IS_CURRENT,
    EVENT_TRIGGER,
    EVENT_DISARM_WAIT,
    EVENT_GIVE_UP, /* That wait has failed, so the callback's resets count again. */
    EVENT_WAIT,    /* Also follows a stop that has succeeded. */
    EVENT_GROUP_WAIT,
    EVENT_FIRE,
    EVENT_RETURN,
    EVENT_EXPIRE, /* A group with no callback fires. */
    EVENT_RELEASE,
    EVENT_STOP,
    EVENT_FINISH,
    EVENT_IDLE,         /* No thread will run before `instant`, though these timers had one free. */
    EVENT_AWAITS,       /* Every thread sleeps, and one of them in a wait for the timer. */
    EVENT_AWAITS_CHILD, /* The same for tick_group_wait. */
};

enum { RESULT_UNKNOWN = -1 }; /* For a wait that was not asked if it prevented a firing. */

struct event {
    enum event_kind kind;
    uint32_t timers; /* A bit for each that it concerns. */
    tick_ns instant; /* A deadline, given or reported. */
    tick_ns period;
    uint64_t flags;     /* For a wait, a bit for its thread. */
    uint32_t ancestors; /* For a start. */
    bool by_own_callback;
    int64_t result; /* For a firing, the periods missed; for a release, the reason. */

    uint32_t began, ended; /* Ranks among all beginnings and ends. */
    tick_ns began_at, ended_at;
};

void history_reset(void);

struct event *history_begin(struct event event);
void history_end(struct event *event, int64_t result);

/* Adds an event of another kind, which began with `event` and ends now. */
void history_add_beside(const struct event *event, enum event_kind kind);

/* The rank of the latest beginning or end, and whether the threads have been idle since one. */
uint32_t history_rank(void);
bool history_was_idle_since(uint32_t earlier_rank);

/* A callback has been entered, and so its timer was claimed since the threads were last idle. */
void history_fire(uint32_t timers, const tick_event *event);

/* A callback returns, and the library will have noted that when the threads are next idle. */
void history_return(uint32_t timers, tick_ns returned_at);

/* A group with no callback turns out to have fired, at some time before now. */
void history_expiry(uint32_t timers);

void history_idle(uint32_t timers, tick_ns until);

/* Fails unless such an order exists for these timers. */
void history_check(uint32_t family);

#endif
