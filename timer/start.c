/* Starting timers. */
#include "timer/change.h"
#include "timer/config.h"

enum { ORDINAL_SHIFT = 48 };

/* A spec, as much of it as a slot takes. For a plain timer this stays in registers. */
struct start {
    uint32_t callback; /* Its number. */
    void *arg;
    int64_t deadline;
    enum route route;
    uint32_t traits;
    bool disarmed;
    const tick_spec *spec; /* Needed only with SLOT_OPTIONS. */
};

static bool admit(tick_service *service, struct local *local) {
    size_t admitted = atomic_load(&service->admitted);
    while (admitted < service->config.max_timers) {
        if (atomic_compare_exchange_weak(&service->admitted, &admitted, admitted + 1)) {
            return true;
        }
    }
    local_count(local, COUNT_REFUSED, 1);
    return false;
}

static void options_open(const struct change *change, const tick_spec *spec) {
    const struct local *local = change->local;
    struct options *options = change_options(change);
    options_init(options, spec,
                 (uint64_t)local->ordinal << ORDINAL_SHIFT ^ local_counter(local, COUNT_SCHEDULED));
    if (change->service->config.driver == TICK_DRIVER_MANUAL) {
        options->leeway = 0;
    }
}

/* Locks a free slot for the change, or returns a negative errno.
 *
 *   starter                     stopper
 *   lock the slot, as live      store the state
 *   load the state              load each slot's word      At least one side sees the other. */
HOT int lock_free_slot(struct change *change, bool with_options) {
    tick_service *service = change->service;
    struct local *local = change->local;
    if (UNLIKELY(!local_stock(&service->locals, local))) {
        return -ENOMEM;
    }
    const uint32_t index = local->slots[local->slot_count - 1];
    if (with_options && !table_provide_options(&service->table, index)) {
        return -ENOMEM;
    }
    slot_lock_free(&change->hold, table_slot(&service->table, index), index);
    if (!service_is_running(service)) {
        slot_unlock(&change->hold);
        return -ECANCELED;
    }
    local->slot_count--;
    return 0;
}

HOT int start_timer(tick_service *service, struct start start, tick_timer *timer) {
    if (!service_is_running(service)) {
        return service_check(service) != 0 ? -EOWNERDEAD : -ECANCELED;
    }
    struct change change = change_begin(service);
    const bool capped = UNLIKELY(service->config.max_timers != 0);
    if (capped && !admit(service, change.local)) {
        change_abandon(&change);
        return -EAGAIN;
    }
    const int error = lock_free_slot(&change, start.traits & SLOT_OPTIONS);
    if (UNLIKELY(error != 0)) {
        atomic_fetch_sub(&service->admitted, capped);
        change_abandon(&change);
        return error;
    }

    slot_open(&change.hold, start.callback, start.arg, start.route, start.traits);
    local_count(change.local, COUNT_SCHEDULED, 1);
    if (start.traits & SLOT_OPTIONS) {
        options_open(&change, start.spec);
    }
    if (timer != NULL) {
        timer->id = slot_held_id(&change.hold);
    }
    if (!start.disarmed) {
        change_arm(&change, start.deadline);
    }
    change_commit(&change);
    return 0;
}

static COLD int start_unnumbered(tick_service *service, int64_t deadline, tick_callback callback,
                                 void *arg, tick_timer *timer) {
    const tick_spec spec = {callback, arg, .when = deadline, .flags = TICK_ABSOLUTE};
    return tick_schedule(service, &spec, timer);
}

HOT int start_plain(tick_service *service, int64_t deadline, tick_callback callback, void *arg,
                    tick_timer *timer) {
    const uint32_t number = callback_number(&service->callbacks, callback);
    if (UNLIKELY(number == NO_CALLBACK_NUMBER)) {
        return start_unnumbered(service, deadline, callback, arg, timer);
    }
    return start_timer(service, (struct start){number, arg, .deadline = deadline}, timer);
}

PUBLIC int tick_at(tick_service *service, tick_ns deadline, tick_callback callback, void *arg,
                   tick_timer *timer) {
    if (UNLIKELY(service == NULL || callback == NULL)) {
        return -EINVAL;
    }
    return start_plain(service, deadline, callback, arg, timer);
}

PUBLIC int tick_after(tick_service *service, tick_ns delay, tick_callback callback, void *arg,
                      tick_timer *timer) {
    if (UNLIKELY(service == NULL || callback == NULL || delay < 0)) {
        return -EINVAL;
    }
    return start_plain(service, time_add(service_now(service), delay), callback, arg, timer);
}

PUBLIC int tick_every(tick_service *service, tick_ns period, tick_callback callback, void *arg,
                      tick_timer *timer) {
    const tick_spec spec = {.callback = callback, .arg = arg, .when = period, .period = period};
    return period > 0 ? tick_schedule(service, &spec, timer) : -EINVAL;
}

static enum route route_of(const tick_spec *spec) {
    if (spec->flags & TICK_DIRECT) {
        return ROUTE_DIRECT;
    }
    return spec->lane != 0 ? ROUTE_LANE : ROUTE_POOL;
}

PUBLIC int tick_schedule(tick_service *service, const tick_spec *spec, tick_timer *timer) {
    if (service == NULL || spec == NULL || spec_check(spec) != 0) {
        return -EINVAL;
    }
    const bool is_delay = !(spec->flags & (TICK_ABSOLUTE | TICK_DISARMED));
    const uint32_t number = options_needed(spec)
                                ? NO_CALLBACK_NUMBER
                                : callback_number(&service->callbacks, spec->callback);
    const struct start start = {
        .callback = number % CALLBACK_NUMBERS,
        .arg = spec->arg,
        .deadline = is_delay ? time_add(service_now(service), spec->when) : spec->when,
        .route = route_of(spec),
        .traits = (spec->flags & (TICK_REUSABLE | TICK_DISARMED) ? SLOT_REUSABLE : 0U) |
                  (number == NO_CALLBACK_NUMBER ? SLOT_OPTIONS : 0U),
        .disarmed = spec->flags & TICK_DISARMED,
        .spec = spec,
    };
    return start_timer(service, start, timer);
}
