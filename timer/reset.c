/* Moving a timer's deadline, changing its period, and asking about it. */
#include "timer/change.h"
#include "timer/frame.h"

enum { BOTH_WAYS = TICK_IF_EARLIER | TICK_IF_LATER, CONDITIONS = TICK_IF_PENDING | BOTH_WAYS };

HOT bool conditions_hold(const struct change *change, int64_t deadline, uint32_t conditions) {
    if (!change_is(change, SLOT_PENDING)) {
        return !(conditions & TICK_IF_PENDING);
    }
    const struct options *options = change_options(change);
    const int64_t old = options != NULL ? options->nominal : change->hold.slot->deadline;
    return !((conditions & TICK_IF_EARLIER) && deadline >= old) &&
           !((conditions & TICK_IF_LATER) && deadline <= old);
}

/* Why the locked timer may not be reset, or 0. */
HOT int refusal(const struct change *change, int64_t deadline, uint32_t conditions) {
    if (!service_is_running(change->service)) {
        return -ECANCELED;
    }
    if (UNLIKELY(change_is(change, SLOT_ENDED) ||
                 (!change_is(change, SLOT_PENDING | SLOT_REUSABLE) &&
                  !frame_is_running(change->service, slot_held_id(&change->hold))))) {
        return -ENOENT;
    }
    return conditions == 0 || conditions_hold(change, deadline, conditions) ? 0 : -EALREADY;
}

/* A worker drops the hint of a slot that it finds moving, so a reset that a condition may refuse
 * starts to move only once none has. */
HOT int reset(tick_service *service, tick_timer timer, int64_t deadline, uint32_t conditions) {
    struct change change;
    if (UNLIKELY(!change_lock(&change, service, timer.id, conditions == 0 ? TO_MOVE : TO_KEEP))) {
        return service_is_running(service) ? -ENOENT : -ECANCELED;
    }
    const int error = refusal(&change, deadline, conditions);
    if (LIKELY(error == 0)) {
        if (conditions != 0) {
            slot_begin_move(&change.hold);
        }
        slot_supersede(&change.hold);
        change_arm(&change, deadline);
    }
    change_commit(&change);
    return error;
}

PUBLIC int tick_reset(tick_service *service, tick_timer timer, tick_ns delay) {
    const int error = delay < 0 ? -EINVAL : service_check(service);
    if (UNLIKELY(error != 0)) {
        return error;
    }
    const struct slot *slot = table_find(&service->table, timer.id);
    if (LIKELY(slot != NULL)) {
        slot_prefetch(slot); /* The cache miss passes while the clock is read. */
    }
    return reset(service, timer, time_add(service_now(service), delay), 0);
}

PUBLIC int tick_reset_at(tick_service *service, tick_timer timer, tick_ns deadline,
                         unsigned conditions) {
    const bool valid =
        !(conditions & ~(uint32_t)CONDITIONS) && (conditions & BOTH_WAYS) != BOTH_WAYS;
    const int error = valid ? service_check(service) : -EINVAL;
    return error != 0 ? error : reset(service, timer, deadline, conditions);
}

/* The timer's SLOT_ bits, or 0 if it has ended. A stop ends every timer at once. */
static uint32_t live_state(const tick_service *service, tick_timer timer) {
    const struct slot *slot = table_find(&service->table, timer.id);
    const uint32_t state = slot != NULL ? slot_state(slot, timer.id) : 0;
    return service_is_running(service) && !(state & SLOT_ENDED) ? state : 0;
}

PUBLIC int tick_set_period(tick_service *service, tick_timer timer, tick_ns period) {
    const int error = period < 0 ? -EINVAL : service_check(service);
    if (error != 0) {
        return error;
    }
    const uint32_t state = live_state(service, timer);
    if (state == 0) {
        return -ENOENT;
    }
    if (period == 0 && !(state & SLOT_OPTIONS)) {
        return 0;
    }
    if (!table_provide_options(&service->table, id_index(timer.id))) {
        return -ENOMEM;
    }
    struct change change;
    if (!change_lock(&change, service, timer.id, TO_KEEP)) {
        return -ENOENT;
    }
    if (!change_is(&change, SLOT_OPTIONS)) {
        const tick_spec plain = {.callback = change_callback(&change)};
        slot_mark(&change.hold, SLOT_OPTIONS);
        options_init(change_options(&change), &plain, 0);
        options_aim(change_options(&change), change.hold.slot->deadline, 0);
    }
    options_set_period(change_options(&change), period);
    const bool ended = change_is(&change, SLOT_ENDED);
    change_commit(&change);
    return ended ? -ENOENT : 0;
}

PUBLIC bool tick_is_pending(const tick_service *service, tick_timer timer, tick_ns *deadline) {
    if (service == NULL || !(live_state(service, timer) & SLOT_PENDING)) {
        return false;
    }
    if (deadline == NULL) {
        return true;
    }
    const struct table *table = &service->table;
    struct hold hold;
    if (!slot_lock(&hold, table_slot(table, id_index(timer.id)), timer.id, TO_KEEP)) {
        return false;
    }
    const bool pending = slot_is(&hold, SLOT_PENDING);
    if (pending) {
        *deadline = slot_is(&hold, SLOT_OPTIONS)
                        ? options_due(table_options(table, hold.index), service->config.seed)
                        : hold.slot->deadline;
    }
    slot_unlock(&hold);
    return pending;
}

PUBLIC bool tick_is_current(const tick_event *event) {
    if (event == NULL || service_check(event->service) != 0) {
        return false;
    }
    const struct slot *slot = table_find(&event->service->table, event->timer.id);
    const uint32_t state = slot != NULL ? slot_state(slot, event->timer.id) : 0;
    const bool stopped =
        (state & (SLOT_PENDING | SLOT_REUSABLE)) && !service_is_running(event->service);
    return (state & SLOT_CURRENT) && !stopped;
}
