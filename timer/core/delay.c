/* Reads the clock for a service that has config.slack. */
#include "timer/core/delay.h"

/* The slack is added even where the reading cannot be kept for reuse. Otherwise two timers with
 * equal delays could fire in the opposite order to their starts. */
int64_t delay_origin_refresh(struct core *core) {
    struct local *local = local_known(&core->locals);
    if (local == NULL || !core_is_running(core)) {
        return time_add(core_now(core), core->slack.length);
    }
    const uint64_t before = cycles_read();
    const int64_t now = core_now(core);
    slack_refresh(&core->slack, &local->reading, before, now, cycles_read());
    if (local->reading.expiry != 0) {
        core_wake_by(core, local->reading.expiry);
    }
    return local->reading.bound;
}
