/* The clocks. The monotonic and the boot-time clock are both the performance counter, which counts
 * time spent suspended. */
#include "platform/clock.h"

#include <stdatomic.h>
#include <time.h>

#include "platform/windows/win32.h"

static int64_t counts_per_second(void) {
    static _Atomic int64_t known; /* Fixed at boot, so every writer writes the same. */
    LARGE_INTEGER rate = {.QuadPart = atomic_load_explicit(&known, memory_order_relaxed)};
    if (rate.QuadPart == 0) {
        QueryPerformanceFrequency(&rate);
        atomic_store_explicit(&known, rate.QuadPart, memory_order_relaxed);
    }
    return rate.QuadPart;
}

int64_t clock_monotonic(void *unused) {
    (void)unused;
    const int64_t rate = counts_per_second();
    LARGE_INTEGER count;
    QueryPerformanceCounter(&count);
    /* In two parts, since the whole count times TIME_S overflows within minutes of boot. */
    return count.QuadPart / rate * TIME_S + count.QuadPart % rate * TIME_S / rate;
}

int64_t clock_boottime(void *unused) {
    return clock_monotonic(unused);
}

int64_t clock_wall(void *unused) {
    (void)unused;
    const int64_t unit = 100;
    const int64_t units_before_1970 = INT64_C(116444736000000000);
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    const ULARGE_INTEGER units = {.LowPart = now.dwLowDateTime, .HighPart = now.dwHighDateTime};
    return ((int64_t)units.QuadPart - units_before_1970) * unit;
}

int64_t clock_wall_second(void) {
    return time(NULL);
}
