/* For Windows and the portable platform, which have no descriptor that a deadline makes readable.
 * descriptor_open always fails, so the other functions are never called. */
#include "platform/descriptor.h"

#include <errno.h>

int descriptor_open(struct descriptor *descriptor, enum clock_kind clock) {
    (void)descriptor;
    (void)clock;
    return -ENOTSUP;
}

void descriptor_close(const struct descriptor *descriptor) {
    (void)descriptor;
}

int descriptor_number(const struct descriptor *descriptor) {
    (void)descriptor;
    return -EBADF;
}

bool descriptor_set(const struct descriptor *descriptor, int64_t deadline) {
    (void)descriptor;
    (void)deadline;
    return false;
}

void descriptor_wait(const struct descriptor *descriptor) {
    (void)descriptor;
}
