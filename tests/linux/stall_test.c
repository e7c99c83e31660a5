/* A thread that is held up just before it waits, or sets a timerfd, is no later for that. The
 * linker routes those calls through this file, which stalls and then works out when the wait would
 * end. */
#include <linux/futex.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "tests/support/support.h"

static atomic_bool stalling;
static _Atomic tick_ns wait_end; /* On the monotonic clock. 0 until there has been a timed wait. */

long real_syscall(long number, ...) __asm__("__real_syscall");
long fake_syscall(long number, ...) __asm__("__wrap_syscall");
int real_timerfd_settime(int timerfd, int flags, const struct itimerspec *setting,
                         struct itimerspec *old) __asm__("__real_timerfd_settime");
int fake_timerfd_settime(int timerfd, int flags, const struct itimerspec *setting,
                         struct itimerspec *old) __asm__("__wrap_timerfd_settime");

static void stall_before(const struct timespec *time, bool is_instant) {
    const tick_ns given = TICK_S(time->tv_sec) + time->tv_nsec;
    if (stalling && given != 0) {
        os_sleep(A_WHILE);
        wait_end = is_instant ? given : os_now() + given;
    }
}

long fake_syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < COUNT(words); i++) {
        words[i] = va_arg(arguments, long);
    }
    va_end(arguments);
    const int operation = (int)words[1] & FUTEX_CMD_MASK;
    if (number == SYS_futex && operation != FUTEX_WAKE && words[3] != 0) {
        stall_before((const struct timespec *)words[3], operation == FUTEX_WAIT_BITSET);
    }
    return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int fake_timerfd_settime(int timerfd, int flags, const struct itimerspec *setting,
                         struct itimerspec *old) {
    stall_before(&setting->it_value, flags & TFD_TIMER_ABSTIME);
    return real_timerfd_settime(timerfd, flags, setting, old);
}

TEST(stall, before_the_wait_for_a_deadline_does_not_lengthen_it) {
    for (tick_driver driver = 0; driver <= TICK_DRIVER_POLL; driver++) {
        test_case("driver %d", driver);
        tick_service *service = SERVICE(.driver = driver, .workers = TICK_NO_WORKERS);
        wait_end = 0;
        stalling = true;
        const tick_ns deadline = probe_deadline(START(service, .when = HOUR));
        AWAIT(wait_end > deadline - HOUR / 2);
        stalling = false;
        CHECK_BETWEEN(wait_end, deadline - TICK_S(1), deadline);
        service_close(service);
    }
}

SERVICE_TEST(stall, before_a_wait_with_a_timeout_does_not_lengthen_it, .workers = 1) {
    struct probe *held = START(service, .arg = HELD);
    AWAIT(held->started);
    stalling = true;
    for (wait_end = 0; wait_end == 0;) {
        const tick_ns began = os_now();
        CHECK_EQ(tick_cancel_wait(service, held->timer, A_WHILE, NULL), -ETIMEDOUT);
        /* A call that was itself slow to read the clock proves nothing, so it is made again. */
        wait_end = wait_end < began + 2 * A_WHILE ? wait_end : 0;
        CHECK(os_now() - held->firings[0].now < PATIENCE);
    }
    stalling = false;
    latch_open(&held->gate);
}
