/* The deadline descriptor, on a timerfd.
 *
 * All timerfds share one inode, so fstat cannot tell the library's from one of the host's. Instead
 * the timer's interval is set to a random number of seconds, its "mark". The library never reads
 * from the descriptor, so the interval has no other effect. */
#include "platform/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "platform/linux/kernel.h"
#include "platform/process.h"

enum { MARK_LEAST = 1 << 20, MARKS = 1 << 24 };

/* A `time` of 0 turns the timer off. The interval has an extra half second, so that the mark is not
 * rounded down by a wrapper such as libfaketime, which scales times on their way in and out. */
static bool timerfd_set(const struct descriptor *descriptor, int flags, int64_t time) {
    const struct itimerspec setting = {
        .it_interval = {.tv_sec = descriptor->mark, .tv_nsec = TIME_S / 2},
        .it_value = timespec_of(time)};
    return timerfd_settime(descriptor->number, flags, &setting, NULL) == 0;
}

/* A host that started with standard input, output or error closed would take a descriptor of that
 * number for the stream, and print to it or replace it. */
static int move_past_standard_streams(int number) {
    const int moved = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(number);
    return moved < 0 ? -EMFILE : moved;
}

/* Whether an absolute deadline reaches the kernel as it was given. libfaketime shifts it even when
 * it has been told to leave the monotonic clock alone. This leaves the timer set. */
static bool timerfd_keeps_instants(const struct descriptor *descriptor) {
    const int64_t now = now_on(descriptor->clock);
    const int64_t deadline = now + MARK_LEAST * TIME_S;
    struct itimerspec setting;
    if (!kernel_shares_our_clocks() || !timerfd_set(descriptor, TFD_TIMER_ABSTIME, deadline) ||
        timerfd_gettime(descriptor->number, &setting) != 0) {
        return false;
    }
    const int64_t left = setting.it_value.tv_sec * TIME_S + setting.it_value.tv_nsec;
    return delay_until(descriptor->clock, deadline) <= left && left <= deadline - now;
}

int descriptor_open(struct descriptor *descriptor, enum clock_kind clock) {
    int number = timerfd_create(clockid_of(clock), TFD_CLOEXEC | TFD_NONBLOCK);
    if (number <= STDERR_FILENO) {
        number = number < 0 ? -errno : move_past_standard_streams(number);
    }
    if (number < 0) {
        return number;
    }
    *descriptor = (struct descriptor){number, clock,
                                      MARK_LEAST + (int32_t)(process_entropy() % MARKS), false};
    descriptor->takes_instants = timerfd_keeps_instants(descriptor);
    timerfd_set(descriptor, 0, 0);
    return 0;
}

int descriptor_number(const struct descriptor *descriptor) {
    struct itimerspec setting;
    const bool is_ours = timerfd_gettime(descriptor->number, &setting) == 0 &&
                         setting.it_interval.tv_sec == descriptor->mark;
    return is_ours ? descriptor->number : -EBADF;
}

void descriptor_close(const struct descriptor *descriptor) {
    if (descriptor_number(descriptor) >= 0) {
        close(descriptor->number);
    }
}

bool descriptor_set(const struct descriptor *descriptor, int64_t deadline) {
    if (descriptor_number(descriptor) < 0) {
        return false;
    }
    if (deadline == TIME_NEVER) {
        return timerfd_set(descriptor, 0, 0);
    }
    if (descriptor->takes_instants) {
        return timerfd_set(descriptor, TFD_TIMER_ABSTIME, time_max(deadline, 1));
    }
    return timerfd_set(descriptor, 0, time_max(delay_until(descriptor->clock, deadline), TIME_US));
}

void descriptor_wait(const struct descriptor *descriptor) {
    struct pollfd readable = {.fd = descriptor->number, .events = POLLIN};
    struct syscall_time patience = syscall_time_of(DESCRIPTOR_WAIT_MOST);
    /* The caller may hold a lock, and the bare system call is no cancellation point. */
    syscall(SYS_ppoll, &readable, 1, &patience, NULL, 0);
}
