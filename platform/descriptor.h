/* A file descriptor that becomes readable at a deadline. Any thread may call.
 *
 * The host may close the descriptor, and then get the same number for a file of its own. So each
 * function first checks that the number still names the library's file, and leaves any other. */
#ifndef PLATFORM_DESCRIPTOR_H
#define PLATFORM_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"

/* The longest that descriptor_wait blocks. */
#define DESCRIPTOR_WAIT_MOST (20 * TIME_MS)

/* Written only by descriptor_open. */
struct descriptor {
    int number;
    enum clock_kind clock;
    int32_t mark;        /* Tells the library's file from another that has the same number. */
    bool takes_instants; /* If this is false, a wrapper shifts instants, so it is given delays. */
};

/* The descriptor's number is never 0, 1 or 2. Returns 0 or a negative errno, which is -ENOTSUP on a
 * platform that has no such descriptors. */
int descriptor_open(struct descriptor *descriptor, enum clock_kind clock);
void descriptor_close(const struct descriptor *descriptor);

/* Returns the descriptor's number, or -EBADF if the host has closed it. */
int descriptor_number(const struct descriptor *descriptor);

/* Makes the descriptor unreadable until `deadline`. Then it becomes readable, which is a new event
 * for an edge-triggered poller. Even with a past deadline, that takes the kernel a few
 * microseconds. Returns false if the host has closed the descriptor. */
bool descriptor_set(const struct descriptor *descriptor, int64_t deadline);

/* Blocks until the descriptor is readable, and leaves it readable. Gives up after
 * DESCRIPTOR_WAIT_MOST, since nothing could end the wait if the host closed the descriptor. May
 * return early for no reason. */
void descriptor_wait(const struct descriptor *descriptor);

#endif
