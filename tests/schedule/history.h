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
    EVENT_FIRE,
    EVENT_FINISH,
    EVENT_EXPIRE, /* A group with no callback fires. */
    EVENT_RELEASE,
    EVENT_STOP,
    EVENT_IDLE, /* No thread will run before `instant`, though these timers had one free. */
};

enum { RESULT_UNKNOWN = -1 }; /* For a tick_cancel_wait that was not asked. */

struct event {
    enum event_kind kind;
    uint32_t timers; /* A bit for each that it concerns. */
    tick_ns instant; /* A deadline, given or reported. */
    tick_ns period;
    uint64_t flags;
    uint32_t ancestors; /* For a start. */
    bool by_own_callback;
    int64_t result; /* For a firing, the periods missed; for a release, the reason. */

    uint32_t began, ended; /* Ranks among all beginnings and ends. */
    tick_ns began_at, ended_at;
};

void history_reset(void);

struct event *history_begin(struct event event);
void history_end(struct event *event, int64_t result);

/* A callback has been entered, and so its timer was claimed since the threads were last idle. */
void history_fire(uint32_t timers, const tick_event *event);

/* A callback returns, and the library will have noted that when the threads are next idle. */
void history_finish(uint32_t timers, tick_ns returned_at);

/* A group with no callback turns out to have fired, at some time before now. */
void history_expiry(uint32_t timers);

void history_idle(uint32_t timers, tick_ns until);

/* Fails unless such an order exists for these timers. */
void history_check(uint32_t family);

#endif
