/* How the helper thread sleeps, and is woken. */
#ifndef POSIX_WAKEUP_H
#define POSIX_WAKEUP_H

#include <stdint.h>

/* Ends the present or the next wait. It is async-signal-safe. */
void wakeup_send(void);

/* For the helper thread. `timeout` is in nanoseconds or TICK_NEVER, and the wait may end early. */
void wakeup_wait(int64_t timeout);

#endif
