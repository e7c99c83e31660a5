/* Times as the kernel takes them. Any thread may call. */
#ifndef PLATFORM_LINUX_KERNEL_H
#define PLATFORM_LINUX_KERNEL_H

#include <stdbool.h>

/* A wait is given an instant, since a delay grows by any stall between working it out and making
 * the call. But libfaketime shifts what clock_gettime returns, and does not shift it back for a
 * futex or a timerfd. This is false under such a wrapper, and then those two are given delays. */
bool kernel_shares_our_clocks(void);

#endif
