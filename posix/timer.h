/* A POSIX timer, as a setting and the one-shot tickpool timers that follow it. The caller of each
 * function but timer_open holds the timer. */
#ifndef POSIX_TIMER_H
#define POSIX_TIMER_H

#include "posix/table.h"

/* `service` runs on the steady clock that goes with `clock`. Returns 0 or a negative errno. */
int timer_open(tick_service *service, clockid_t clock, const struct sigevent *event, timer_t *id);

/* Returns false if another call closed the timer first. It does not wait for a notification. */
bool timer_close(struct timer *timer);

/* Takes a valid `value`; `old` may be null. It is async-signal-safe. */
void timer_set(struct timer *timer, bool is_absolute, const struct itimerspec *value,
               struct itimerspec *old);

/* For the helper thread: arms the tickpool timers for a setting that timer_set has marked. */
void timer_follow(struct timer *timer);

#endif
