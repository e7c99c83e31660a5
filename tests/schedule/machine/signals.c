/* A signal ends a sleep only if it has a handler and finds the thread asleep. One that comes while
 * the thread is awake waits if it is blocked, and otherwise is handled and ends nothing. */
#include "tests/schedule/machine/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "platform/clock.h"
#include "tests/schedule/machine/atomics.h"
#include "tests/schedule/machine/races.h"
#include "tests/schedule/machine/system.h"

/* Timers run this much faster, so that a repeated signal is within the lateness allowed. */
enum { TIMER_SPEED = 250 };

enum wrapper { UNWRAPPED, COPIES, COPIES_AND_RETRIES };

struct receiver {
    bool unblocked;
    bool sent, expired; /* What is pending: from tgkill, and from the timer. */
    bool is_kicked;     /* A signal has been sent since the thread went to sleep. */
    bool has_timer;     /* The timer has the thread's number. */
    void *value;
    int64_t period, expiry;
};

static struct state {
    enum wrapper wrapper;
    struct sigaction action, hosts_action;
    struct receiver threads[THREADS_MOST];
} state;

void signals_reset(void) {
    state = (struct state){0};
    state.wrapper = by_chance(2) ? UNWRAPPED : by_chance(4) ? COPIES_AND_RETRIES : COPIES;
}

static bool has_handler(void) {
    return state.action.sa_handler != SIG_DFL && state.action.sa_handler != SIG_IGN;
}

/* Two cases are left out, as the design says: a wrapped sleep cannot be woken if the handler is
 * removed during the wake, nor one that retries if the handler is the host's. */
void signals_set_hosts_action(void (*handler)(int number)) {
    system_call(CALLER);
    bool is_waking = false;
    for (int i = 0; i < THREADS_MOST; i++) {
        is_waking |= state.threads[i].period != 0;
    }
    if (handler != SIG_DFL ? state.wrapper == COPIES_AND_RETRIES
                           : state.wrapper != UNWRAPPED && is_waking) {
        return;
    }
    state.action = state.hosts_action = (struct sigaction){.sa_handler = handler};
    for (int i = 0; i < THREADS_MOST && !has_handler(); i++) {
        state.threads[i].sent = state.threads[i].expired = false;
    }
}

static bool pending_take(struct receiver *self, siginfo_t *info) {
    if (self->period != 0 && self->expiry <= now) {
        self->expired = true;
        self->expiry = now + self->period;
    }
    if (!self->sent && !self->expired) {
        return false;
    }
    *info = (siginfo_t){.si_signo = SIGURG, .si_code = self->sent ? SI_TKILL : SI_TIMER};
    info->si_value.sival_ptr = self->value;
    *(self->sent ? &self->sent : &self->expired) = false;
    return true;
}

/* True if a handler ran. */
static bool deliver(void) {
    struct receiver *self = &state.threads[this_thread];
    bool handled = false;
    for (siginfo_t info; self->unblocked && pending_take(self, &info);) {
        if (has_handler()) {
            handled = true;
            self->unblocked = false;
            if (state.action.sa_flags & SA_SIGINFO) {
                state.action.sa_sigaction(SIGURG, &info, NULL);
            }
            self->unblocked = true;
        }
    }
    return handled;
}

void signals_check_quiet(void) {
    const struct receiver *self = &state.threads[this_thread];
    REQUIRE(!self->unblocked && !self->sent && !self->expired && self->period == 0,
            "SIGURG can interrupt a callback");
}

void signals_check_restored(void) {
    REQUIRE(state.action.sa_handler == state.hosts_action.sa_handler,
            "SIGURG's action is not the host's");
    for (int i = 0; i < THREADS_MOST; i++) {
        REQUIRE(!state.threads[i].has_timer, "a timer leaked");
    }
}

/* A call that no handler has interrupted is restarted, and reads `until` again. */
static int kernel_sleep(const struct timespec *until) {
    struct receiver *self = &state.threads[this_thread];
    for (;;) {
        races_check(until, sizeof *until, ACCESS_ATOMIC, CALLER);
        const int64_t deadline = until->tv_sec * TIME_S + until->tv_nsec;
        while (!self->is_kicked && now < deadline && (self->period == 0 || now < self->expiry)) {
            block(self, self->period != 0 ? time_min(deadline, self->expiry) : deadline);
        }
        self->is_kicked = false;
        if (deliver()) {
            return EINTR;
        }
        if (now >= deadline) {
            return 0;
        }
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int clock_nanosleep(clockid_t clock, int flags, const struct timespec *until,
                    struct timespec *left) {
    (void)clock;
    (void)left;
    REQUIRE(flags == TIMER_ABSTIME, "a relative sleep is not simulated");
    system_call(CALLER);
    races_check(until, sizeof *until, ACCESS_ATOMIC, CALLER);
    const struct timespec copy = *until;
    int error = 0;
    do {
        step_aside(CALLER);
        state.threads[this_thread].is_kicked = false;
        deliver();
        error = kernel_sleep(state.wrapper == UNWRAPPED ? until : &copy);
    } while (error == EINTR && state.wrapper == COPIES_AND_RETRIES);
    return error;
}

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
    system_call(CALLER);
    if (old != NULL) {
        sigemptyset(old);
    }
    if (set != NULL) {
        deliver();
        state.threads[this_thread].unblocked = how == SIG_UNBLOCK;
        deliver();
    }
    return 0;
}

pid_t getpid(void) {
    return 1;
}

int kill(pid_t process, int number) {
    fail("signal %d is passed on to process %d, but the host sent none", number, process);
}

static long timer_make(const struct sigevent *event, int *timer) {
    if (system_refuses()) {
        return -1;
    }
    state.threads[this_thread].has_timer = true;
    state.threads[this_thread].value = event->sigev_value.sival_ptr;
    *timer = this_thread;
    return 0;
}

static long timer_start(int timer, const struct itimerspec *setting) {
    REQUIRE(timer >= 0 && state.threads[timer].has_timer, "use of a deleted timer");
    struct receiver *target = &state.threads[timer];
    target->period =
        (setting->it_interval.tv_sec * TIME_S + setting->it_interval.tv_nsec) / TIMER_SPEED;
    target->expiry = now + target->period;
    wake_all(target);
    return 0;
}

static long signal_send(int thread) {
    struct receiver *target = &state.threads[thread];
    REQUIRE(target->period != 0, "SIGURG is sent after the sleep, and can interrupt a callback");
    if (has_handler() || !target->unblocked) {
        target->sent = target->is_kicked = true;
        wake_all(target);
    }
    return 0;
}

static long syscall_with(long number, va_list arguments) {
    if (number == SYS_gettid) {
        return this_thread;
    }
    if (number == SYS_rt_sigtimedwait) {
        (void)va_arg(arguments, const sigset_t *);
        return pending_take(&state.threads[this_thread], va_arg(arguments, siginfo_t *)) ? SIGURG
                                                                                         : -1;
    }
    const int first = va_arg(arguments, int);
    switch (number) {
    case SYS_timer_create: {
        const struct sigevent *event = va_arg(arguments, const struct sigevent *);
        return timer_make(event, va_arg(arguments, int *));
    }
    case SYS_timer_settime:
        (void)va_arg(arguments, int);
        return timer_start(first, va_arg(arguments, const struct itimerspec *));
    case SYS_timer_delete:
        state.threads[first] = (struct receiver){0};
        return 0;
    case SYS_tgkill:
        return signal_send(va_arg(arguments, int));
    default:
        fail("system call %ld is not simulated", number);
    }
}

long syscall(long number, ...) {
    system_call(CALLER);
    va_list arguments;
    va_start(arguments, number);
    const long result = syscall_with(number, arguments);
    va_end(arguments);
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
