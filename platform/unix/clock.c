/* The clocks, on clock_gettime. */
#include "platform/clock.h"

#include "platform/unix/system.h"

static int64_t clock_read(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * TIME_S + now.tv_nsec;
}

int64_t clock_monotonic(void *unused) {
    (void)unused;
    return clock_read(CLOCK_MONOTONIC);
}

int64_t clock_boottime(void *unused) {
    (void)unused;
    return clock_read(SYSTEM_BOOTTIME);
}

int64_t clock_wall(void *unused) {
    (void)unused;
    return clock_read(CLOCK_REALTIME);
}

int64_t clock_wall_second(void) {
    return time(NULL);
}
