/* The timers of the process, by id. A timer's memory is never freed, and is reused only once the
 * timer is deleted and nobody holds it, so a stale id is harmless.
 *
 * All but table_take and table_after_fork are lock-free and async-signal-safe. */
#ifndef POSIX_TABLE_H
#define POSIX_TABLE_H

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <tickpool.h>

#include "posix/setting.h"

enum { TABLE_MAX_TIMERS = 1 << 20 };

struct timer {
    struct setting_cell setting;
    /* When each tickpool timer will next read the setting. Written under `lock`. */
    _Atomic int64_t armed_for[BASE_COUNT];
    _Atomic int overruns;
    bool is_notifying; /* Guarded by `lock`. */
    pthread_mutex_t lock;

    /* These are written before the timer is published. */
    void (*function)(union sigval value);
    union sigval value;
    clockid_t steady_clock;
    enum base absolute_base;
    tick_service *service;
    tick_timer ticks[BASE_COUNT]; /* The wall clock's is zeroed unless the timer can use it. */

    /* These belong to the table. */
    uint32_t index;
    _Atomic uint64_t state;
    struct timer *next_free;
};

/* False for every id of the C library's. */
bool table_is_our_id(timer_t id);

/* Stores an unpublished timer, which the caller holds. Returns 0, -EAGAIN or -ENOMEM. */
int table_take(struct timer **taken);

/* Lets table_find find the timer, under the id that this returns. */
timer_t table_publish(struct timer *timer);

/* Undoes table_publish for a held timer. Returns false if another call did so first. */
bool table_withdraw(struct timer *timer);

/* Returns the timer, held, or null. */
struct timer *table_find(timer_t id);

/* Adds a hold to a timer that is held already, and takes one away. */
void table_hold(struct timer *timer);
void table_drop(struct timer *timer);

/* Marks a timer for table_visit_marked, which clears each mark and then calls `visit` with the
 * timer held, unless it has been withdrawn. */
void table_mark(const struct timer *timer);
void table_visit_marked(void (*visit)(struct timer *timer));

/* Empties the table, in a child. */
void table_after_fork(void);

#endif
