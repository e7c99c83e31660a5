/* Where one thread sleeps until a deadline, and any other can wake it early. */
#ifndef PLATFORM_SLEEPER_H
#define PLATFORM_SLEEPER_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"
#include "platform/memory.h"

struct sleeper;

/* `on_descriptor` asks for a sleeper on a timerfd; the other kind opens no descriptor.
 * Returns 0 or a negative errno. */
int sleeper_create(struct memory *memory, enum clock_kind clock, bool on_descriptor,
                   struct sleeper **created);
void sleeper_destroy(struct memory *memory, struct sleeper *sleeper);

/* Makes the calling thread's sleeps as precise as the system allows. */
void sleeper_prepare_thread(void);

/* Blocks until `deadline`, unless there has been a wake since the last return. May return early
 * for no reason. What preceded a wake is visible after the return that it ends or precedes. */
void sleeper_sleep(struct sleeper *sleeper, int64_t deadline);

/* A sleep that is within LAST_STRETCH_MOST_US of its deadline may run to its end. */
void sleeper_wake(struct sleeper *sleeper);

#endif
