/* Finding out whether a wrapper such as libfaketime shifts the clocks. They are compared with the
 * uptime that sysinfo reports, which such wrappers leave alone. */
#include "platform/linux/kernel.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/sysinfo.h>

#include "platform/clock.h"

enum { CLOCKS_UNKNOWN, CLOCKS_SHARED, CLOCKS_SHIFTED };

/* The uptime is the boot-time clock in whole seconds, rounded up. */
static bool clocks_match_uptime(void) {
    const int64_t monotonic = clock_monotonic(NULL);
    const int64_t before = clock_boottime(NULL);
    struct sysinfo system;
    return sysinfo(&system) == 0 && monotonic <= before &&
           before / TIME_S <= (int64_t)system.uptime &&
           (int64_t)system.uptime <= clock_boottime(NULL) / TIME_S + 1;
}

bool kernel_shares_our_clocks(void) {
    static _Atomic uint32_t known; /* Relaxed: every writer writes the same. */
    uint32_t clocks = atomic_load_explicit(&known, memory_order_relaxed);
    if (clocks == CLOCKS_UNKNOWN) {
        clocks = clocks_match_uptime() ? CLOCKS_SHARED : CLOCKS_SHIFTED;
        atomic_store_explicit(&known, clocks, memory_order_relaxed);
    }
    return clocks == CLOCKS_SHARED;
}
