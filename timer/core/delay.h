/* Turns a delay into a deadline. Any thread may call these functions. */
#ifndef TIMER_CORE_DELAY_H
#define TIMER_CORE_DELAY_H

#include "platform/cycles.h"
#include "timer/core/core.h"

/* Reads the clock, and returns the time plus the slack. The thread keeps the reading if it can. */
int64_t delay_origin_refresh(struct core *core);

/* Returns the deadline of a timer that is neither urgent nor on the wall clock. `delay` must not be
 * negative. */
HOT int64_t delay_deadline(struct core *core, int64_t delay) {
    int64_t origin = 0;
    if (core->slack.length == 0 || delay == 0) {
        origin = core_now(core);
    } else {
        struct local *local = local_known(&core->locals);
        origin = LIKELY(local != NULL && slack_reuse(&core->slack, &local->reading, cycles_read()))
                     ? local->reading.bound
                     : delay_origin_refresh(core);
    }
    return time_add(origin, delay);
}

/* Returns whether delay_deadline gives the right deadline for a timer of that queue. */
HOT bool delay_is_ordinary(const struct core *core, enum queue_id queue) {
    const struct queue_traits traits = queue_traits(queue);
    return LIKELY(traits.takes_slack) || (traits.base == BASE_SERVICE && core->slack.length == 0);
}

/* Returns the deadline of a timer of any queue. If delay_is_ordinary is false for the queue, no
 * code of the host's runs, so the caller may have a slot locked. */
HOT int64_t delay_deadline_in(struct core *core, enum queue_id queue, int64_t delay) {
    return delay_is_ordinary(core, queue)
               ? delay_deadline(core, delay)
               : time_add(core_read(core, queue_traits(queue).base), delay);
}

#endif
