/* The public functions on timers. Each function checks its arguments, and calls the core. */
#include "platform/process.h"
#include "timer/api/config.h"
#include "timer/api/service.h"
#include "timer/ops/timers.h"

enum { BOTH_WAYS = TICK_IF_EARLIER | TICK_IF_LATER, CONDITIONS = TICK_IF_PENDING | BOTH_WAYS };

/* ---- Starting ---- */

PUBLIC int tick_after(tick_service *service, tick_ns delay, tick_callback callback, void *arg,
                      tick_timer *timer) {
    if (UNLIKELY(service == NULL || callback == NULL || delay < 0)) {
        return -EINVAL;
    }
    return timer_after(&service->core, delay, callback, arg, timer);
}

PUBLIC int tick_at(tick_service *service, tick_ns deadline, tick_callback callback, void *arg,
                   tick_timer *timer) {
    if (UNLIKELY(service == NULL || callback == NULL)) {
        return -EINVAL;
    }
    return timer_at(&service->core, deadline, callback, arg, timer);
}

PUBLIC int tick_schedule(tick_service *service, const tick_spec *spec, tick_timer *timer) {
    if (UNLIKELY(service == NULL || spec == NULL)) {
        return -EINVAL;
    }
    struct core *core = &service->core;
    if (spec_is_simple(spec)) {
        return timer_schedule_simple(core, spec, timer);
    }
    return spec_is_valid(spec) ? timer_schedule(core, spec, timer) : -EINVAL;
}

PUBLIC int tick_every(tick_service *service, tick_ns period, tick_callback callback, void *arg,
                      tick_timer *timer) {
    const tick_spec spec = {callback, arg, .when = period, .period = period};
    return period > 0 ? tick_schedule(service, &spec, timer) : -EINVAL;
}

PUBLIC int tick_post(tick_service *service, uint64_t lane, tick_callback callback, void *arg,
                     tick_timer *timer) {
    return service != NULL && callback != NULL
               ? timer_post(&service->core, lane, callback, arg, timer)
               : -EINVAL;
}

PUBLIC int tick_group(tick_service *service, tick_timer parent,
                      void (*release)(void *arg, tick_end why), void *arg, tick_timer *group) {
    return service != NULL ? timer_group(&service->core, parent, release, arg, group) : -EINVAL;
}

/* ---- Changing ---- */

PUBLIC bool tick_cancel(tick_service *service, tick_timer timer) {
    return LIKELY(service != NULL) && timer_cancel(&service->core, timer.id);
}

PUBLIC int tick_cancel_wait(tick_service *service, tick_timer timer, tick_ns timeout,
                            bool *prevented) {
    process_notice_exit();
    return service != NULL ? timer_cancel_wait(&service->core, timer.id, timeout, prevented)
                           : -EINVAL;
}

PUBLIC bool tick_disarm(tick_service *service, tick_timer timer) {
    return service != NULL && timer_disarm(&service->core, timer.id);
}

PUBLIC int tick_disarm_wait(tick_service *service, tick_timer timer, tick_ns timeout,
                            bool *prevented) {
    process_notice_exit();
    return service != NULL ? timer_disarm_wait(&service->core, timer.id, timeout, prevented)
                           : -EINVAL;
}

PUBLIC int tick_trigger(tick_service *service, tick_timer timer) {
    return service != NULL ? timer_trigger(&service->core, timer.id) : -EINVAL;
}

PUBLIC int tick_reset(tick_service *service, tick_timer timer, tick_ns delay) {
    return LIKELY(service != NULL && delay >= 0) ? timer_reset(&service->core, timer.id, delay)
                                                 : -EINVAL;
}

PUBLIC int tick_reset_at(tick_service *service, tick_timer timer, tick_ns deadline,
                         unsigned conditions) {
    const bool valid = service != NULL && !(conditions & ~(uint32_t)CONDITIONS) &&
                       (conditions & BOTH_WAYS) != BOTH_WAYS;
    return valid ? timer_reset_at(&service->core, timer.id, deadline, conditions) : -EINVAL;
}

PUBLIC int tick_set_period(tick_service *service, tick_timer timer, tick_ns period) {
    const int error = period < 0 ? -EINVAL : service_check(service);
    return error != 0 ? error : timer_set_period(&service->core, timer.id, period);
}

/* ---- Waiting ---- */

PUBLIC int tick_wait(tick_service *service, tick_timer timer, tick_ns timeout) {
    process_notice_exit();
    const int error = service_check(service);
    return error != 0 ? error : timer_wait(&service->core, timer.id, timeout);
}

PUBLIC int tick_group_wait(tick_service *service, tick_timer group, tick_ns timeout) {
    process_notice_exit();
    const int error = service_check(service);
    return error != 0 ? error : timer_group_wait(&service->core, group.id, timeout);
}

/* ---- Looking ---- */

PUBLIC bool tick_is_pending(const tick_service *service, tick_timer timer, tick_ns *deadline) {
    return service != NULL && timer_is_pending(&service->core, timer.id, deadline);
}

PUBLIC bool tick_is_current(const tick_event *event) {
    return event != NULL && service_check(event->service) == 0 &&
           timer_is_current(&event->service->core, event->timer.id);
}

PUBLIC int tick_inspect(const tick_service *service, tick_timer timer, tick_info *info) {
    const int error = info != NULL ? service_check(service) : -EINVAL;
    return error != 0 ? error : timer_inspect(&service->core, timer.id, info);
}

PUBLIC int tick_for_each(tick_service *service, bool (*visit)(void *context, const tick_info *info),
                         void *context) {
    const int error = visit != NULL ? service_check(service) : -EINVAL;
    return error != 0 ? error : timers_for_each(&service->core, visit, context);
}
