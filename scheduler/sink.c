/* What the sinks have in common. */
#include "scheduler/sink.h"

#include "scheduler/support.h"

struct sink_state sink_state;

bool sink_fail(int error) {
    if (!atomic_exchange(&sink_state.has_failed, true))
        warnx("cannot write to standard output: %s", strerror(error));
    return false;
}

void wait_at_most(struct wait *wait, int64_t timeout_ms) {
    if (wait->timeout_ms < 0 || timeout_ms < wait->timeout_ms)
        wait->timeout_ms = (int)larger(0, timeout_ms);
}
