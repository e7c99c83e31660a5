/* A file descriptor that becomes readable at a deadline. Any thread may call.
 *
 * The host may close it, and then get its number for a file of its own. Each call looks first, and
 * leaves alone what is no longer ours. */
#ifndef PLATFORM_DESCRIPTOR_H
#define PLATFORM_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"

#define DESCRIPTOR_WAIT_MOST (20 * TIME_MS)

/* Written only by descriptor_open. */
struct descriptor {
    int number;
    enum clock_kind clock;
    uint32_t mark; /* Tells our file from another under the same number. */
};

/* Never keeps 0, 1 or 2. Returns 0 or a negative errno. */
int descriptor_open(struct descriptor *descriptor, enum clock_kind clock);
void descriptor_close(const struct descriptor *descriptor);

/* Its number, or -EBADF if the host has closed it. */
int descriptor_number(const struct descriptor *descriptor);

/* Makes it unreadable until `deadline`, then signals it afresh. Even a past deadline takes the
 * kernel a few microseconds. False if the host has closed it. */
bool descriptor_set(const struct descriptor *descriptor, int64_t deadline);

/* Blocks until it is readable, and leaves it so. Gives up after DESCRIPTOR_WAIT_MOST, since nothing
 * could end the wait once the host has closed it. May return early for no reason. */
void descriptor_wait(const struct descriptor *descriptor);

#endif
