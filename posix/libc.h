/* The C library's own timer functions, which ours hide. */
#ifndef POSIX_LIBC_H
#define POSIX_LIBC_H

#include <signal.h>
#include <time.h>

struct libc {
    int (*create)(clockid_t clock, struct sigevent *event, timer_t *id);
    int (*destroy)(timer_t id);
    int (*settime)(timer_t id, int flags, const struct itimerspec *value, struct itimerspec *old);
    int (*gettime)(timer_t id, struct itimerspec *value);
    int (*getoverrun)(timer_t id);
};

/* Asks the dynamic linker, so it is not async-signal-safe. */
struct libc libc_find(void);

#endif
