/* A file descriptor that becomes readable at a deadline. */
#ifndef PLATFORM_DESCRIPTOR_H
#define PLATFORM_DESCRIPTOR_H

#include <stdint.h>

#include "platform/clock.h"

/* Returns the descriptor or a negative errno. */
int descriptor_open(enum clock_kind clock);
void descriptor_close(int descriptor);

/* Makes it unreadable until `deadline`, then signals it afresh. Even a past deadline takes the
 * kernel a few microseconds. Any thread may call. */
void descriptor_set(int descriptor, int64_t deadline);

/* Blocks until it is readable, and leaves it so. May return early for no reason. */
void descriptor_wait(int descriptor);

#endif
