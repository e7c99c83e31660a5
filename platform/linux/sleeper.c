/* The sleeper: clock_nanosleep or a timerfd, and a futex wherever these could not be woken.
 *
 * One word says how the thread sleeps. A waker swaps WOKEN in, and ends the kind of sleep that it
 * found there; the sleeper starts none over a WOKEN. */
#include "platform/sleeper.h"

#include <errno.h>
#include <stdalign.h>
#include <sys/prctl.h>

#include "platform/descriptor.h"
#include "platform/linux/nanosleep.h"
#include "platform/linux/timespec.h"
#include "platform/park.h"

/* A futex does not count time spent suspended. This is the most that a suspend adds to a wait. */
#define BOOTTIME_WAIT_MOST TIME_S

enum { AWAKE, WOKEN, ON_FUTEX, ON_SIGNAL, ON_DESCRIPTOR };

struct sleeper {
    _Atomic uint32_t state;
    enum clock_kind clock;
    bool on_descriptor; /* Says which of the next two is in use. */
    struct descriptor descriptor;
    struct nanosleep nanosleep;
};

int sleeper_create(struct memory *memory, enum clock_kind clock, bool on_descriptor,
                   struct sleeper **created) {
    struct sleeper *sleeper = memory_allocate(memory, sizeof *sleeper, alignof(struct sleeper));
    if (sleeper == NULL) {
        return -ENOMEM;
    }
    *sleeper = (struct sleeper){.clock = clock, .on_descriptor = on_descriptor};
    if (on_descriptor) {
        const int error = descriptor_open(&sleeper->descriptor, clock);
        if (error != 0) {
            memory_free(memory, sleeper, sizeof *sleeper);
            return error;
        }
    } else {
        nanosleep_open(&sleeper->nanosleep, clock);
    }
    *created = sleeper;
    return 0;
}

void sleeper_destroy(struct memory *memory, struct sleeper *sleeper) {
    if (sleeper->on_descriptor) {
        descriptor_close(&sleeper->descriptor);
    } else {
        nanosleep_close(&sleeper->nanosleep);
    }
    memory_free(memory, sleeper, sizeof *sleeper);
}

void sleeper_attach(struct sleeper *sleeper) {
    prctl(PR_SET_TIMERSLACK, 1UL); /* The default adds 50 microseconds to every sleep. */
    if (!sleeper->on_descriptor) {
        nanosleep_attach(&sleeper->nanosleep);
    }
}

/* False if there has been a wake, which this consumes. */
static bool sleep_begin(struct sleeper *sleeper, uint32_t how) {
    uint32_t expected = AWAKE;
    if (atomic_compare_exchange_strong(&sleeper->state, &expected, how)) {
        return true;
    }
    atomic_exchange(&sleeper->state, AWAKE); /* Not a store: acquires a later wake too. */
    return false;
}

/* True if there has been a wake, which this consumes. */
static bool sleep_end(struct sleeper *sleeper) {
    return atomic_exchange(&sleeper->state, AWAKE) == WOKEN;
}

/* False if there has been a wake. */
static bool sleep_on_futex(struct sleeper *sleeper, int64_t deadline) {
    int64_t limit = deadline;
    if (sleeper->clock == CLOCK_KIND_BOOTTIME && deadline != TIME_NEVER) {
        limit = time_limit(time_min(delay_until(sleeper->clock, deadline), BOOTTIME_WAIT_MOST));
    }
    if (!sleep_begin(sleeper, ON_FUTEX)) {
        return false;
    }
    park_wait(&sleeper->state, ON_FUTEX, limit);
    return !sleep_end(sleeper);
}

/* Nothing can wake a thread whose descriptor the host closes under it, so the descriptor takes only
 * the last stretch of a sleep. */
static void sleep_on_descriptor(struct sleeper *sleeper, int64_t deadline) {
    while (delay_until(sleeper->clock, deadline) > DESCRIPTOR_WAIT_MOST) {
        const int64_t near = deadline == TIME_NEVER ? deadline : deadline - DESCRIPTOR_WAIT_MOST;
        if (!sleep_on_futex(sleeper, near)) {
            return;
        }
    }
    if (!descriptor_set(&sleeper->descriptor, deadline)) {
        sleep_on_futex(sleeper, deadline);
    } else if (sleep_begin(sleeper, ON_DESCRIPTOR)) {
        descriptor_wait(&sleeper->descriptor);
        sleep_end(sleeper);
    }
}

void sleeper_sleep(struct sleeper *sleeper, int64_t deadline) {
    if (sleeper->on_descriptor) {
        sleep_on_descriptor(sleeper, deadline);
    } else if (!nanosleep_set(&sleeper->nanosleep, deadline)) {
        sleep_on_futex(sleeper, deadline);
    } else if (sleep_begin(sleeper, ON_SIGNAL)) {
        nanosleep_wait(&sleeper->nanosleep);
        nanosleep_finish(&sleeper->nanosleep, sleep_end(sleeper));
    }
}

void sleeper_wake(struct sleeper *sleeper) {
    const uint32_t state = atomic_exchange(&sleeper->state, WOKEN);
    if (state == ON_FUTEX) {
        park_wake_one(&sleeper->state);
    } else if (state == ON_SIGNAL) {
        nanosleep_interrupt(&sleeper->nanosleep);
    } else if (state == ON_DESCRIPTOR) {
        descriptor_set(&sleeper->descriptor, TIME_MIN);
    }
}
