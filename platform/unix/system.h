/* Everything in which Linux, macOS and the BSDs differ, for the code that they share in this
 * folder. A system that is not named here gets what POSIX specifies. */
#ifndef PLATFORM_UNIX_SYSTEM_H
#define PLATFORM_UNIX_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#if defined(__linux__)
#include <sys/prctl.h>
#endif

/* The system's clock that counts time spent suspended, if it has one. On macOS that is the
 * monotonic clock. FreeBSD has a CLOCK_BOOTTIME, but its releases disagree on what it counts. */
#if defined(__APPLE__)
#define SYSTEM_HAS_BOOTTIME true
#define SYSTEM_BOOTTIME CLOCK_MONOTONIC
#elif defined(CLOCK_BOOTTIME) && !defined(__FreeBSD__)
#define SYSTEM_HAS_BOOTTIME true
#define SYSTEM_BOOTTIME CLOCK_BOOTTIME
#else
#define SYSTEM_HAS_BOOTTIME false
#define SYSTEM_BOOTTIME CLOCK_MONOTONIC
#endif

/* Sleeps in clock_nanosleep until an instant on the monotonic clock. Returns false if the sleep was
 * interrupted or refused, or if the system has no such call. */
#if defined(__APPLE__)
static inline bool system_sleep_until(const struct timespec *instant) {
    (void)instant;
    return false;
}
#else
static inline bool system_sleep_until(const struct timespec *instant) {
    return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, instant, NULL) == 0;
}
#endif

/* Asks the kernel not to lengthen the calling thread's sleeps. Linux adds 50 microseconds to each
 * by default, so that it can merge wake-ups. */
#if defined(__linux__)
static inline void system_drop_timer_slack(void) {
    prctl(PR_SET_TIMERSLACK, 1UL);
}
#else
static inline void system_drop_timer_slack(void) {
}
#endif

/* Gives the calling thread the name that debuggers and `top` show. */
#if defined(__APPLE__)
static inline void system_name_thread(const char *name) {
    pthread_setname_np(name);
}
#elif defined(__NetBSD__)
static inline void system_name_thread(const char *name) {
    pthread_setname_np(pthread_self(), "%s", (void *)name);
}
#elif defined(__linux__) || defined(__FreeBSD__)
static inline void system_name_thread(const char *name) {
    pthread_setname_np(pthread_self(), name);
}
#else
static inline void system_name_thread(const char *name) {
    (void)name;
}
#endif

#endif
