/* Where one thread sleeps until a deadline, and any other can wake it early. */
#ifndef PLATFORM_SLEEPER_H
#define PLATFORM_SLEEPER_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"
#include "platform/memory.h"

struct sleeper;

/* `on_descriptor` asks for a sleeper that touches no signal; the other kind opens no descriptor.
 * Returns 0 or a negative errno. */
int sleeper_create(struct memory *memory, enum clock_kind clock, bool on_descriptor,
                   struct sleeper **created);
void sleeper_destroy(struct memory *memory, struct sleeper *sleeper);

/* Makes the calling thread the one that sleeps here. */
void sleeper_attach(struct sleeper *sleeper);

/* Blocks until `deadline`, unless there has been a wake since the last return. May return early
 * for no reason. What preceded a wake is visible after the return that it ends or precedes. */
void sleeper_sleep(struct sleeper *sleeper, int64_t deadline);

void sleeper_wake(struct sleeper *sleeper);

#endif
