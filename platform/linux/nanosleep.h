/* One thread's clock_nanosleep, which another can interrupt. The sleeping thread calls
 * nanosleep_set, nanosleep_wait and nanosleep_finish in turn. Between the first and the last, one
 * other thread may commit itself to a call of nanosleep_interrupt. */
#ifndef PLATFORM_LINUX_NANOSLEEP_H
#define PLATFORM_LINUX_NANOSLEEP_H

#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#include "platform/clock.h"

struct nanosleep {
    enum clock_kind clock;
    _Atomic int thread;      /* Written by nanosleep_attach, as is the next. */
    _Atomic int repeater;    /* The kernel's timer that repeats the signal. Negative: none. */
    struct timespec until;   /* Written atomically by the sleeper, then by its interrupter. */
    _Atomic bool retired;    /* Set for good once the signal or the sleep cannot be relied on. */
    _Atomic uint32_t served; /* Calls of nanosleep_interrupt that have sent their signal. */

    /* The sleeping thread's own. The atomic ones are shared with its signal handler. */
    bool has_signal;
    int error;        /* Of the last clock_nanosleep. */
    uint32_t awaited; /* Calls of nanosleep_interrupt that have been announced. */
    _Atomic bool got_signal, got_hosts_signal;
    _Atomic uint32_t repeats;
    sigjmp_buf escape;
};

/* Borrows SIGURG if the host has no use for it. */
void nanosleep_open(struct nanosleep *sleep, enum clock_kind clock);
void nanosleep_close(struct nanosleep *sleep);

/* Makes the calling thread the one that sleeps. */
void nanosleep_attach(struct nanosleep *sleep);

/* False, then and ever after, if the thread must wait in some other way. */
bool nanosleep_set(struct nanosleep *sleep, int64_t deadline);

/* Blocks until the deadline or an interruption. May return early for no reason. */
void nanosleep_wait(struct nanosleep *sleep);

/* `interrupted` announces a call of nanosleep_interrupt, past or to come. On return no signal of
 * ours is pending or on its way. */
void nanosleep_finish(struct nanosleep *sleep, bool interrupted);

void nanosleep_interrupt(struct nanosleep *sleep);

#endif
