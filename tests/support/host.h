/* What a host can lend to a service: an alarm, a thread pool and an allocator. Each checks that it
 * is used as the header promises, and each is ready when zeroed. */
#ifndef TESTS_SUPPORT_HOST_H
#define TESTS_SUPPORT_HOST_H

#include "tests/support/sync.h"

/* An alarm that only records its setting. Its clock is `now`, or else real time. */
struct host_alarm {
    bool real_time;
    _Atomic tick_ns now;
    _Atomic tick_ns setting;
    atomic_int sets;
    struct lock in_set;
};

tick_alarm host_alarm_hooks(struct host_alarm *alarm);

/* A queue of jobs, which run when some thread calls host_pool_run_one. */
struct host_pool {
    struct lock lock;
    struct host_job *first, *last; /* Guarded by `lock`. */
    atomic_int submitted;
};

tick_executor host_pool_hooks(struct host_pool *pool);
bool host_pool_run_one(struct host_pool *pool);
void host_pool_run_all(struct host_pool *pool);

/* The job that would run next, or null. For a test that runs the jobs itself. */
const void *host_pool_next(struct host_pool *pool);

/* Runs each job inside `submit`. */
tick_executor host_inline_executor(void);

/* An allocator that keeps accounts, and refuses on request. */
struct ledger {
    _Atomic int64_t bytes;
    _Atomic int64_t calls;
    _Atomic int64_t refusals;
    _Atomic int64_t refuse_from, refuse_to; /* These calls fail, counting from 1. */
    _Atomic int64_t cap;                    /* Unless 0, the most bytes that it lends. */
};

tick_allocator ledger_hooks(struct ledger *ledger);

/* Refuses every call from now on, or none. */
void ledger_exhaust(struct ledger *ledger, bool exhausted);

#endif
