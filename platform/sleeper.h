/* A sleeper lets one thread, the tick thread, sleep until a deadline. Any other may wake it. */
#ifndef PLATFORM_SLEEPER_H
#define PLATFORM_SLEEPER_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"
#include "platform/memory.h"

struct sleeper;

/* With `on_descriptor` the sleeper uses a timerfd, and otherwise it opens no descriptor. Returns 0
 * or a negative errno, which is -ENOTSUP if the system lacks timerfds or that clock. */
int sleeper_create(struct memory *memory, enum clock_kind clock, bool on_descriptor,
                   struct sleeper **created);
void sleeper_destroy(struct memory *memory, struct sleeper *sleeper);

/* Makes the calling thread's sleeps as precise as the system allows. */
void sleeper_prepare_thread(void);

/* Blocks until `deadline` or a wake. If there has been a wake since the last call returned, this
 * call returns at once. It may also return early for no reason. When a wake makes it return, the
 * thread sees all that the waker wrote before the wake. */
void sleeper_sleep(struct sleeper *sleeper, int64_t deadline);

/* Ends the current sleep, or else the next. A sleep that is within LAST_STRETCH_MOST_US of its
 * deadline may still run to its end. */
void sleeper_wake(struct sleeper *sleeper);

#endif
