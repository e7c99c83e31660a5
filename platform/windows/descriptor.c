/* Windows has no descriptor that a deadline makes readable. None opens, so none is ever used. */
#include "platform/descriptor.h"

#include <errno.h>

int descriptor_open(enum clock_kind clock) {
    (void)clock;
    return -ENOTSUP;
}

void descriptor_close(int descriptor) {
    (void)descriptor;
}

void descriptor_set(int descriptor, int64_t deadline) {
    (void)descriptor;
    (void)deadline;
}

void descriptor_wait(int descriptor) {
    (void)descriptor;
}
