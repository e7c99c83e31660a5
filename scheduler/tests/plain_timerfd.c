/* Preloaded ahead of libfaketime, which would shift a timerfd's deadline with the wall clock even
 * if the timerfd runs on another clock. A real step of the wall clock does not. */
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int timerfd_settime(int file, int flags, const struct itimerspec *setting, struct itimerspec *old) {
    return (int)syscall(SYS_timerfd_settime, file, flags, setting, old);
}
