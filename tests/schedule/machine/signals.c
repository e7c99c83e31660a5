/* A signal ends a sleep only if it has a handler and finds the thread asleep. One that comes while
 * the thread is awake is handled there and then, and ends nothing. */
#include "tests/schedule/machine/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "platform/clock.h"
#include "tests/schedule/machine/atomics.h"
#include "tests/schedule/machine/races.h"

static struct state {
    struct sigaction action;
    bool unblocked[THREADS_MOST];
} state;

void signals_reset(void) {
    state = (struct state){0};
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    REQUIRE(number == SIGURG, "signal %d is not the library's", number);
    system_call(CALLER);
    if (old != NULL) {
        *old = state.action;
    }
    if (action != NULL) {
        state.action = *action;
    }
    return 0;
}

int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    (void)set;
    (void)old;
    system_call(CALLER);
    state.unblocked[this_thread] = how == SIG_UNBLOCK;
    return 0;
}

int prctl(int option, ...) {
    (void)option;
    return 0;
}

pid_t getpid(void) {
    return 1;
}

pid_t gettid(void) {
    return this_thread;
}

int tgkill(pid_t process, pid_t thread, int number) {
    (void)process;
    (void)number;
    system_call(CALLER);
    if (state.action.sa_handler != SIG_DFL && state.action.sa_handler != SIG_IGN &&
        state.unblocked[thread]) {
        wake_all(&state.unblocked[thread]);
    }
    return 0;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *until,
                    struct timespec *left) {
    (void)clock;
    (void)flags;
    (void)left;
    system_call(CALLER);
    races_check(until, sizeof *until, ACCESS_ATOMIC, CALLER);
    return block(&state.unblocked[this_thread], until->tv_sec * TIME_S + until->tv_nsec) ? EINTR
                                                                                         : 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
