/* Passing times to the kernel without the C library in between. Any thread may call. */
#ifndef PLATFORM_LINUX_KERNEL_H
#define PLATFORM_LINUX_KERNEL_H

#include <stdbool.h>

#include "platform/unix/timespec.h"

/* The kernel's `long`. The x32 ABI alone has a shorter `long` than its kernel. */
#if defined(__x86_64__)
typedef int64_t kernel_long;
#else
typedef long kernel_long;
#endif

/* A time for SYS_futex or SYS_ppoll. On a 32-bit system those calls take 32-bit fields, even where
 * the C library's struct timespec has a 64-bit time_t. That is enough for 68 years of uptime. */
struct syscall_time {
    kernel_long seconds, nanoseconds;
};

static inline struct syscall_time syscall_time_of(int64_t time) {
    const int64_t fitted = time_fit(time, sizeof(kernel_long));
    return (struct syscall_time){(kernel_long)(fitted / TIME_S), (kernel_long)(fitted % TIME_S)};
}

/* Whether an instant from clock_gettime means the same to the kernel. A wait is best given an
 * instant, since a delay grows by any stall between working it out and making the call. But
 * libfaketime shifts what clock_gettime returns, and does not shift it back for a futex or a
 * timerfd. Under such a wrapper this returns false, and those two must be given delays. */
bool kernel_shares_our_clocks(void);

#endif
