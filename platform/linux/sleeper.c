/* The sleeper: clock_nanosleep, ended early by SIGURG; or a timerfd, if that signal is the host's.
 *
 * A signal that lands just before the system call would be lost, so the waker first moves the
 * deadline itself into the past:
 *
 *   sleeper                           waker
 *   write `until`
 *   state = ON_SIGNAL                 state = WOKEN
 *                                     write a past time to `until`
 *   kernel reads `until`, sleeps      send SIGURG
 *
 * Either the kernel reads the past time, or the signal finds the thread inside the call. */
#include "platform/sleeper.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "platform/descriptor.h"
#include "platform/linux/timespec.h"

enum { AWAKE, WOKEN, ON_SIGNAL, ON_DESCRIPTOR };

struct sleeper {
    _Atomic uint32_t state;
    _Atomic bool on_descriptor; /* Set for good once the host wants SIGURG. */
    _Atomic pid_t thread;       /* Written by sleeper_attach. */
    struct timespec until;      /* Written atomically by the sleeper and by wakers. */
    bool takes_signal;          /* The sleeping thread's own. */
    clockid_t clock;
    int descriptor; /* Opened up front, since the host may take the signal at any time. */
};

static void on_wake_signal(int number) {
    (void)number;
}

static bool is_hosts(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           action->sa_handler != on_wake_signal;
}

enum handler { HANDLER_OURS, HANDLER_INSTALLED, HANDLER_HOSTS };

/* Sees to it that SIGURG has a handler, without which it ends no sleep, and says whose. */
static enum handler handler_ensure(void) {
    struct sigaction found;
    sigaction(SIGURG, NULL, &found);
    if (found.sa_handler == on_wake_signal) {
        return HANDLER_OURS;
    }
    if (is_hosts(&found)) {
        return HANDLER_HOSTS;
    }
    const struct sigaction ours = {.sa_handler = on_wake_signal,
                                   .sa_flags = SA_RESTART | SA_ONSTACK};
    sigaction(SIGURG, &ours, &found);
    if (is_hosts(&found)) { /* It came between the two calls. */
        sigaction(SIGURG, &found, NULL);
        return HANDLER_HOSTS;
    }
    return HANDLER_INSTALLED;
}

static void signal_take(struct sleeper *sleeper, bool take) {
    sigset_t wake_signal;
    sigemptyset(&wake_signal);
    sigaddset(&wake_signal, SIGURG);
    pthread_sigmask(take ? SIG_UNBLOCK : SIG_BLOCK, &wake_signal, NULL);
    sleeper->takes_signal = take;
}

/* Relaxed: `state` orders the sleeper's write before the waker's, and the system calls order both
 * before the kernel's read. */
static void until_write(struct sleeper *sleeper, int64_t deadline) {
    const struct timespec until = timespec_of(deadline);
    __atomic_store_n(&sleeper->until.tv_sec, until.tv_sec, __ATOMIC_RELAXED);
    __atomic_store_n(&sleeper->until.tv_nsec, until.tv_nsec, __ATOMIC_RELAXED);
}

int sleeper_create(struct memory *memory, enum clock_kind clock, bool on_descriptor,
                   struct sleeper **created) {
    struct sleeper *sleeper = memory_allocate(memory, sizeof *sleeper, alignof(struct sleeper));
    if (sleeper == NULL) {
        return -ENOMEM;
    }
    const int descriptor = descriptor_open(clock);
    if (descriptor < 0) {
        memory_free(memory, sleeper, sizeof *sleeper);
        return descriptor;
    }
    *sleeper = (struct sleeper){.on_descriptor = on_descriptor || handler_ensure() == HANDLER_HOSTS,
                                .clock = clockid_of(clock),
                                .descriptor = descriptor};
    *created = sleeper;
    return 0;
}

void sleeper_destroy(struct memory *memory, struct sleeper *sleeper) {
    descriptor_close(sleeper->descriptor);
    memory_free(memory, sleeper, sizeof *sleeper);
}

void sleeper_attach(struct sleeper *sleeper) {
    prctl(PR_SET_TIMERSLACK, 1UL); /* The default adds 50 microseconds to every sleep. */
    atomic_store(&sleeper->thread, gettid());
    signal_take(sleeper, !atomic_load(&sleeper->on_descriptor));
}

void sleeper_sleep(struct sleeper *sleeper, int64_t deadline) {
    if (sleeper->takes_signal && atomic_load(&sleeper->on_descriptor)) {
        signal_take(sleeper, false);
    }
    if (sleeper->takes_signal) {
        until_write(sleeper, deadline);
        if (atomic_exchange(&sleeper->state, ON_SIGNAL) != WOKEN &&
            clock_nanosleep(sleeper->clock, TIMER_ABSTIME, &sleeper->until, NULL) == EINTR &&
            atomic_load(&sleeper->state) != WOKEN && handler_ensure() == HANDLER_HOSTS) {
            atomic_store(&sleeper->on_descriptor, true); /* That signal was meant for the host. */
        }
    } else {
        descriptor_set(sleeper->descriptor, deadline);
        if (atomic_exchange(&sleeper->state, ON_DESCRIPTOR) != WOKEN) {
            descriptor_wait(sleeper->descriptor);
        }
    }
    atomic_exchange(&sleeper->state, AWAKE); /* Not a store: acquires a wake that it swallows. */
}

/* The host may install a handler or reset the signal at any time. The look before sending limits it
 * to one stray signal; the look after it catches a signal that was dropped. */
static void signal_send(struct sleeper *sleeper) {
    enum handler handler = handler_ensure();
    do {
        if (handler == HANDLER_HOSTS) {
            atomic_store(&sleeper->on_descriptor, true);
        }
        tgkill(getpid(), atomic_load(&sleeper->thread), SIGURG);
    } while (handler != HANDLER_HOSTS && (handler = handler_ensure()) == HANDLER_INSTALLED);
}

void sleeper_wake(struct sleeper *sleeper) {
    const uint32_t state = atomic_exchange(&sleeper->state, WOKEN);
    if (state == ON_SIGNAL) {
        until_write(sleeper, TIME_DAWN);
        signal_send(sleeper);
    } else if (state == ON_DESCRIPTOR) {
        descriptor_set(sleeper->descriptor, TIME_DAWN);
    }
}
