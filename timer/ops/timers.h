/* The operations on timers that timer/api calls. Each function takes arguments that have been
 * checked, and otherwise has the contract of the function with the like name in tickpool.h. */
#ifndef TIMER_OPS_TIMERS_H
#define TIMER_OPS_TIMERS_H

#include "timer/core/core.h"

/* These functions are in start.c. A simple spec has no more than a callback, an argument, a
 * release, a time and a parent. */
int timer_after(struct core *core, int64_t delay, tick_callback callback, void *arg,
                tick_timer *timer);
int timer_at(struct core *core, int64_t deadline, tick_callback callback, void *arg,
             tick_timer *timer);
int timer_schedule_simple(struct core *core, const tick_spec *spec, tick_timer *timer);
int timer_schedule(struct core *core, const tick_spec *spec, tick_timer *timer);
int timer_post(struct core *core, uint64_t lane, tick_callback callback, void *arg,
               tick_timer *timer);
int timer_group(struct core *core, tick_timer parent, release_hook release, void *arg,
                tick_timer *group);

/* cancel.c */
bool timer_cancel(struct core *core, uint64_t id);
int timer_cancel_wait(struct core *core, uint64_t id, int64_t timeout, bool *prevented);
bool timer_disarm(struct core *core, uint64_t id);
int timer_disarm_wait(struct core *core, uint64_t id, int64_t timeout, bool *prevented);

/* wait.c */
int timer_wait(struct core *core, uint64_t id, int64_t timeout);
int timer_group_wait(struct core *core, uint64_t id, int64_t timeout);

/* reset.c */
int timer_reset(struct core *core, uint64_t id, int64_t delay);
int timer_reset_at(struct core *core, uint64_t id, int64_t deadline, uint32_t conditions);
int timer_trigger(struct core *core, uint64_t id);
int timer_set_period(struct core *core, uint64_t id, int64_t period);

/* inspect.c */
bool timer_is_pending(const struct core *core, uint64_t id, int64_t *deadline);
bool timer_is_current(const struct core *core, uint64_t id);
int timer_inspect(const struct core *core, uint64_t id, tick_info *info);
int timers_for_each(struct core *core, bool (*visit)(void *context, const tick_info *info),
                    void *context);
/* Returns the earliest pending deadline on the service's clock, by looking at every timer. */
int64_t timers_first_deadline(const struct core *core);

/* This function is in stop.c. With `runs_posts` it does the work of tick_service_finish, which
 * needs a tick thread. */
int timers_stop(struct core *core, int64_t timeout, bool runs_posts);

/* drain.c */
int timers_drain(struct core *core, int64_t until, int64_t timeout);

/* stats.c */
size_t timers_pending(const struct core *core);
/* Returns true only if there was a moment during the call when the service had no timer. */
bool timers_are_none(const struct core *core);
void timers_get_stats(const struct core *core, tick_stats *stats);

#endif
