/* The sleeper: a futex for most of a sleep, and clock_nanosleep or a timerfd for the last stretch.
 *
 * One word says how the thread sleeps. A waker swaps WOKEN in, and ends the kind of sleep that it
 * found there; the sleeper starts none over a WOKEN. */
#include "platform/sleeper.h"

#include <errno.h>
#include <stdalign.h>
#include <sys/prctl.h>

#include "platform/descriptor.h"
#include "platform/linux/timespec.h"
#include "platform/park.h"
#include "platform/tuning.h"

/* A futex does not count time spent suspended. This is the most that a suspend adds to a wait. */
#define BOOTTIME_WAIT_MOST TIME_S

enum { AWAKE, WOKEN, ON_FUTEX, ON_DESCRIPTOR };

struct sleeper {
    _Atomic uint32_t state;
    enum clock_kind clock;
    bool on_descriptor;
    struct descriptor descriptor; /* Open only if `on_descriptor`. */
};

int sleeper_create(struct memory *memory, enum clock_kind clock, bool on_descriptor,
                   struct sleeper **created) {
    struct sleeper *sleeper = memory_allocate(memory, sizeof *sleeper, alignof(struct sleeper));
    if (sleeper == NULL) {
        return -ENOMEM;
    }
    *sleeper = (struct sleeper){.clock = clock, .on_descriptor = on_descriptor};
    const int error = on_descriptor ? descriptor_open(&sleeper->descriptor, clock) : 0;
    if (error != 0) {
        memory_free(memory, sleeper, sizeof *sleeper);
        return error;
    }
    *created = sleeper;
    return 0;
}

void sleeper_destroy(struct memory *memory, struct sleeper *sleeper) {
    if (sleeper->on_descriptor) {
        descriptor_close(&sleeper->descriptor);
    }
    memory_free(memory, sleeper, sizeof *sleeper);
}

void sleeper_prepare_thread(void) {
    prctl(PR_SET_TIMERSLACK, 1UL); /* The default adds 50 microseconds to every sleep. */
}

/* The deadline on the monotonic clock. That clock is read first, so a stall between the two
 * readings makes the result early, not late. */
static int64_t monotonic_instant(const struct sleeper *sleeper, int64_t deadline) {
    if (sleeper->clock == CLOCK_KIND_MONOTONIC || deadline == TIME_NEVER) {
        return deadline;
    }
    const int64_t now = clock_monotonic(NULL);
    return time_add(now, time_min(delay_until(sleeper->clock, deadline), BOOTTIME_WAIT_MOST));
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
    if (!sleep_begin(sleeper, ON_FUTEX)) {
        return false;
    }
    park_wait(&sleeper->state, ON_FUTEX, monotonic_instant(sleeper, deadline));
    return !sleep_end(sleeper);
}

/* Waits on the futex until `lead` before the deadline, unless that is already within `most`. False
 * if there has been a wake. */
static bool sleep_until_near(struct sleeper *sleeper, int64_t deadline, int64_t lead,
                             int64_t most) {
    while (delay_until(sleeper->clock, deadline) > most) {
        if (!sleep_on_futex(sleeper, deadline == TIME_NEVER ? deadline : deadline - lead)) {
            return false;
        }
    }
    return true;
}

/* Nothing can wake a thread in clock_nanosleep, so that takes only the last stretch of a sleep. If
 * the call fails, the futex does its work, or the thread would spin. */
static void sleep_on_clock(struct sleeper *sleeper, int64_t deadline) {
    if (!sleep_until_near(sleeper, deadline, LAST_STRETCH_US * TIME_US,
                          LAST_STRETCH_MOST_US * TIME_US) ||
        sleep_end(sleeper) || delay_until(sleeper->clock, deadline) == 0) {
        return;
    }
    const struct timespec until = timespec_of(monotonic_instant(sleeper, deadline));
    if (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == 0) {
        sleep_end(sleeper);
    } else {
        sleep_on_futex(sleeper, deadline);
    }
}

/* Nothing can wake a thread whose descriptor the host closes under it, so the descriptor takes only
 * the last stretch of a sleep. */
static void sleep_on_descriptor(struct sleeper *sleeper, int64_t deadline) {
    if (!sleep_until_near(sleeper, deadline, DESCRIPTOR_WAIT_MOST, DESCRIPTOR_WAIT_MOST)) {
        return;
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
    } else {
        sleep_on_clock(sleeper, deadline);
    }
}

void sleeper_wake(struct sleeper *sleeper) {
    const uint32_t state = atomic_exchange(&sleeper->state, WOKEN);
    if (state == ON_FUTEX) {
        park_wake_one(&sleeper->state);
    } else if (state == ON_DESCRIPTOR) {
        descriptor_set(&sleeper->descriptor, TIME_MIN);
    }
}
