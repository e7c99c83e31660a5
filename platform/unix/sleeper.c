/* The tick thread's sleep. The thread parks for most of a sleep, and spends the last stretch before
 * the deadline in clock_nanosleep or on a timerfd.
 *
 * One word says how the thread is sleeping. A waker swaps WOKEN into that word, and ends the kind
 * of sleep that it found there. The thread never begins a sleep while the word says WOKEN. */
#include "platform/sleeper.h"

#include <errno.h>
#include <stdalign.h>

#include "platform/descriptor.h"
#include "platform/park.h"
#include "platform/tuning.h"
#include "platform/unix/timespec.h"

/* Parking does not count time spent suspended. So on the boot-time clock the thread parks for this
 * long at most, and then reads the clock again. */
#define BOOTTIME_WAIT_MOST TIME_S

enum { AWAKE, WOKEN, PARKED, ON_DESCRIPTOR };

struct sleeper {
    alignas(void *) _Atomic uint32_t state; /* memory_allocate takes no smaller alignment. */
    enum clock_kind clock;
    bool on_descriptor;
    struct descriptor descriptor; /* Open only if `on_descriptor`. */
};

int sleeper_create(struct memory *memory, enum clock_kind clock, bool on_descriptor,
                   struct sleeper **created) {
    if (clock == CLOCK_KIND_BOOTTIME && !SYSTEM_HAS_BOOTTIME) {
        return -ENOTSUP;
    }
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
    system_drop_timer_slack();
}

/* Converts a deadline on the sleeper's clock to an instant on the monotonic clock. The monotonic
 * clock is read first, so a stall between the two readings makes the result early, not late. */
static int64_t monotonic_instant(const struct sleeper *sleeper, int64_t deadline) {
    if (sleeper->clock == CLOCK_KIND_MONOTONIC || deadline == TIME_NEVER) {
        return deadline;
    }
    const int64_t now = clock_monotonic(NULL);
    return time_add(now, time_min(delay_until(sleeper->clock, deadline), BOOTTIME_WAIT_MOST));
}

/* Tells wakers how the thread is about to sleep. If there has been a wake, consumes it instead and
 * returns false. */
static bool sleep_begin(struct sleeper *sleeper, uint32_t how) {
    uint32_t expected = AWAKE;
    if (atomic_compare_exchange_strong(&sleeper->state, &expected, how)) {
        return true;
    }
    /* An exchange, unlike a store, also acquires what preceded a second wake just now. */
    atomic_exchange(&sleeper->state, AWAKE);
    return false;
}

/* Tells wakers that the thread is awake. If there has been a wake, consumes it and returns true. */
static bool sleep_end(struct sleeper *sleeper) {
    return atomic_exchange(&sleeper->state, AWAKE) == WOKEN;
}

/* Parks until the deadline. Returns false if there has been a wake. */
static bool sleep_parked(struct sleeper *sleeper, int64_t deadline) {
    if (!sleep_begin(sleeper, PARKED)) {
        return false;
    }
    park_wait(&sleeper->state, PARKED, monotonic_instant(sleeper, deadline));
    return !sleep_end(sleeper);
}

/* Parks until `lead` before the deadline, unless the deadline is no more than `most` away. Returns
 * false if there has been a wake. */
static bool sleep_until_near(struct sleeper *sleeper, int64_t deadline, int64_t lead,
                             int64_t most) {
    while (delay_until(sleeper->clock, deadline) > most) {
        if (!sleep_parked(sleeper, deadline == TIME_NEVER ? deadline : deadline - lead)) {
            return false;
        }
    }
    return true;
}

/* Nothing can wake a thread in clock_nanosleep, so that call takes only the last stretch of a
 * sleep. If it fails, or the system lacks it, the thread parks for that stretch too. */
static void sleep_on_clock(struct sleeper *sleeper, int64_t deadline) {
    if (!sleep_until_near(sleeper, deadline, LAST_STRETCH_US * TIME_US,
                          LAST_STRETCH_MOST_US * TIME_US) ||
        sleep_end(sleeper) || delay_until(sleeper->clock, deadline) == 0) {
        return;
    }
    const struct timespec until = timespec_of(monotonic_instant(sleeper, deadline));
    if (system_sleep_until(&until)) {
        sleep_end(sleeper);
    } else {
        sleep_parked(sleeper, deadline);
    }
}

/* Nothing can wake a thread whose descriptor the host closes under it, so the descriptor takes only
 * the last stretch of a sleep. */
static void sleep_on_descriptor(struct sleeper *sleeper, int64_t deadline) {
    if (!sleep_until_near(sleeper, deadline, DESCRIPTOR_WAIT_MOST, DESCRIPTOR_WAIT_MOST)) {
        return;
    }
    if (!descriptor_set(&sleeper->descriptor, deadline)) {
        sleep_parked(sleeper, deadline);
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
    if (state == PARKED) {
        park_wake_one(&sleeper->state);
    } else if (state == ON_DESCRIPTOR) {
        descriptor_set(&sleeper->descriptor, TIME_MIN);
    }
}
