/* Only a signal ends clock_nanosleep early, and one that lands just before the system call is lost.
 * So the interrupter first moves the deadline itself into the past:
 *
 *   sleeper                           interrupter
 *   write `until`                     write a past time to `until`
 *   unblock SIGURG                    start the repeater
 *   kernel reads `until`, sleeps      send SIGURG
 *
 * Either the kernel reads the past time, or the signal finds the thread inside the call. A wrapper
 * around clock_nanosleep may have copied `until` before; then a repeat of the signal ends the
 * sleep. If the wrapper also sleeps on after each signal, the handler at last jumps out of it. */
#include "platform/linux/nanosleep.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/compiler.h"
#include "platform/linux/sigurg.h"
#include "platform/linux/timespec.h"
#include "platform/park.h"

/* Longer than the scheduler's tick, so that starting the repeater reprograms no hardware. */
#define REPEAT_PERIOD (5 * TIME_MS)
/* For a handler of the host's, which should see as few of our signals as can be. */
#define REPEAT_PERIOD_FOR_HOST (200 * TIME_MS)

enum {
    REPEATS_BEFORE_ESCAPE = 20,
    NOTIFY_THREAD = 4,     /* The kernel's SIGEV_THREAD_ID. */
    KERNEL_SIGSET_SIZE = 8 /* In bytes. */
};

/* The kernel's struct sigevent: the C libraries do not agree on a name for `thread`. Their timer
 * functions are no use either, being in librt before glibc 2.34. */
struct thread_sigevent {
    void *value;
    int signal, notify, thread;
    int unused[11];
};

static THREAD_LOCAL struct nanosleep *_Atomic current_sleep; /* Null outside nanosleep_wait. */

static sigset_t sigurg_alone(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    return set;
}

static void sigurg_mask(int how) {
    const sigset_t set = sigurg_alone();
    pthread_sigmask(how, &set, NULL);
}

static void signal_note(struct nanosleep *sleep, const siginfo_t *info) {
    if (info->si_code == SI_TKILL) {
        atomic_store(&sleep->got_signal, true);
    } else if (info->si_code == SI_TIMER && info->si_value.sival_ptr == sleep) {
        atomic_fetch_add(&sleep->repeats, 1);
    } else {
        atomic_store(&sleep->got_hosts_signal, true);
    }
}

/* A later handler of the host's may call this one, with anything for `info`. */
static void on_sigurg(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)context;
    struct nanosleep *sleep = atomic_load(&current_sleep);
    if (sleep != NULL && sigurg_is_ours()) {
        signal_note(sleep, info);
        if (atomic_load(&sleep->repeats) >= REPEATS_BEFORE_ESCAPE) {
            siglongjmp(sleep->escape, 1); /* Leaves SIGURG blocked, as it is in here. */
        }
    }
}

/* A `period` of 0 stops it. */
static void repeater_set(const struct nanosleep *sleep, int64_t period) {
    const struct itimerspec setting = {timespec_of(period), timespec_of(period)};
    syscall(SYS_timer_settime, atomic_load(&sleep->repeater), 0, &setting, NULL);
}

static void repeater_delete(struct nanosleep *sleep) {
    const int repeater = atomic_exchange(&sleep->repeater, -1);
    if (repeater >= 0) {
        syscall(SYS_timer_delete, repeater);
    }
}

/* Relaxed: the caller orders the sleeper's write before the interrupter's, and the system calls
 * order both before the kernel's read. */
static void until_write(struct nanosleep *sleep, int64_t time) {
    const struct timespec until = timespec_of(time);
    __atomic_store_n(&sleep->until.tv_sec, until.tv_sec, __ATOMIC_RELAXED);
    __atomic_store_n(&sleep->until.tv_nsec, until.tv_nsec, __ATOMIC_RELAXED);
}

/* libfaketime shifts an instant back for the monotonic clock, but not for the other. */
static bool sleeps_to_instant(const struct nanosleep *sleep) {
    return sleep->clock == CLOCK_KIND_MONOTONIC;
}

void nanosleep_open(struct nanosleep *sleep, enum clock_kind clock) {
    *sleep =
        (struct nanosleep){.clock = clock, .repeater = -1, .has_signal = sigurg_borrow(on_sigurg)};
}

void nanosleep_close(struct nanosleep *sleep) {
    if (sleep->has_signal) {
        sleep->has_signal = false;
        repeater_delete(sleep);
        sigurg_give_back();
    }
}

void nanosleep_attach(struct nanosleep *sleep) {
    if (sleep->has_signal) {
        const int thread = (int)syscall(SYS_gettid);
        const struct thread_sigevent event = {sleep, SIGURG, NOTIFY_THREAD, thread, {0}};
        int repeater = -1;
        repeater_delete(sleep); /* That of a thread which a callback has ended. */
        if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &repeater) != 0) {
            atomic_store(&sleep->retired, true);
        }
        atomic_store(&sleep->repeater, repeater);
        atomic_store(&sleep->thread, thread);
    }
}

bool nanosleep_set(struct nanosleep *sleep, int64_t deadline) {
    if (!sleep->has_signal || atomic_load(&sleep->retired) || !sigurg_is_ours()) {
        nanosleep_close(sleep);
        return false;
    }
    atomic_store(&sleep->got_signal, false);
    atomic_store(&sleep->repeats, 0);
    until_write(sleep, sleeps_to_instant(sleep) ? deadline : delay_until(sleep->clock, deadline));
    return true;
}

void nanosleep_wait(struct nanosleep *sleep) {
    if (sigsetjmp(sleep->escape, false) == 0) {
        const int flags = sleeps_to_instant(sleep) ? TIMER_ABSTIME : 0;
        atomic_store(&current_sleep, sleep);
        sigurg_mask(SIG_UNBLOCK);
        sleep->error = clock_nanosleep(clockid_of(sleep->clock), flags, &sleep->until, NULL);
        sigurg_mask(SIG_BLOCK);
    } else {
        atomic_store(&sleep->retired, true);
    }
    atomic_store(&current_sleep, NULL);
}

/* The interrupter's and the repeater's. glibc's sigtimedwait would disguise the first. */
static void signals_drain(struct nanosleep *sleep) {
    const sigset_t set = sigurg_alone();
    const struct timespec no_wait = {0};
    siginfo_t info;
    for (int left = 2;
         left > 0 && syscall(SYS_rt_sigtimedwait, &set, &info, &no_wait, KERNEL_SIGSET_SIZE) > 0;
         left--) {
        signal_note(sleep, &info);
    }
}

/* A blocked signal would still reach a callback that waits under a mask of its own, as ppoll does.
 * The interrupter is waited for only if the sleep ended before its signal came. */
void nanosleep_finish(struct nanosleep *sleep, bool interrupted) {
    if (interrupted) {
        sleep->awaited++;
        for (uint32_t round = 0;
             !atomic_load(&sleep->got_signal) && atomic_load(&sleep->served) != sleep->awaited;
             round++) {
            park_backoff(round);
        }
    } else if (sleep->error != 0 && sleep->error != EINTR) {
        atomic_store(&sleep->retired, true); /* Or the thread would spin. */
    }
    if (interrupted || atomic_load(&sleep->repeats) > 0) {
        repeater_set(sleep, 0);
        signals_drain(sleep);
    }
    if (atomic_load(&sleep->got_hosts_signal)) { /* Its own threads block it, and one may wait. */
        nanosleep_close(sleep);
        kill(getpid(), SIGURG);
    }
}

/* The look after sending catches a host that has just reset the action, so that the signal was
 * dropped. The repeater's then gets through. */
void nanosleep_interrupt(struct nanosleep *sleep) {
    until_write(sleep, 0);
    const bool was_ours = sigurg_ensure_handler();
    if (!was_ours) {
        atomic_store(&sleep->retired, true);
    }
    repeater_set(sleep, was_ours ? REPEAT_PERIOD : REPEAT_PERIOD_FOR_HOST);
    syscall(SYS_tgkill, getpid(), atomic_load(&sleep->thread), SIGURG);
    atomic_fetch_add(&sleep->served, 1);
    sigurg_ensure_handler();
}
