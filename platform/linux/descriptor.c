/* The deadline descriptor, on a timerfd. */
#include "platform/descriptor.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "platform/linux/timespec.h"

int descriptor_open(enum clock_kind clock) {
    const int descriptor = timerfd_create(clockid_of(clock), TFD_CLOEXEC | TFD_NONBLOCK);
    return descriptor < 0 ? -errno : descriptor;
}

void descriptor_close(int descriptor) {
    close(descriptor);
}

void descriptor_set(int descriptor, int64_t deadline) {
    const struct itimerspec setting = {.it_value = timespec_of(deadline)};
    timerfd_settime(descriptor, TFD_TIMER_ABSTIME, &setting, NULL);
}

void descriptor_wait(int descriptor) {
    struct pollfd readable = {.fd = descriptor, .events = POLLIN};
    /* Unlike poll(), this is no cancellation point: the caller may hold a lock. */
    syscall(SYS_ppoll, &readable, 1, NULL, NULL, 0);
}
