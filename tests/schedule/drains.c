/* A drain is owed only what the header promises beyond doubt: a timer that another call may have
 * changed is left out. */
#include "tests/schedule/drains.h"

/* One for each thread. A bit for each timer that owes it: */
static struct drain {
    tick_ns until;
    uint32_t firings, returns, releases;
} drains[THREADS_MOST];

#define EACH_DRAIN(name)                                                                           \
    struct drain *(name) = drains;                                                                 \
    (name) < drains + THREADS_MOST;                                                                \
    (name)++

void drains_reset(void) {
    for (EACH_DRAIN(drain)) {
        *drain = (struct drain){0};
    }
}

static bool counts(const struct drain *drain, tick_ns deadline, bool is_post) {
    return is_post || (deadline <= drain->until && deadline != TICK_NEVER);
}

static bool firing_counts(const struct drain *drain, const struct timer *timer) {
    return counts(drain, timer->fired_for, timer_is(timer, TICK_POSTED) && timer->calls_begun == 0);
}

void drains_note_offspring(const struct timer *by, const struct timer *timer, tick_ns deadline,
                           bool is_post) {
    if (timer->spec.period != 0 || timer->spec.callback == NULL || timer->ancestors != 0) {
        return;
    }
    for (EACH_DRAIN(drain)) {
        if ((drain->returns & by->bit) && counts(drain, deadline, is_post)) {
            drain->firings |= timer->bit;
        }
    }
}

void drains_forget(const struct timer *timer) {
    for (EACH_DRAIN(drain)) {
        drain->firings &= ~timer->bit;
        drain->releases &= ~timer->bit;
    }
}

static void release_owe(struct drain *drain, const struct timer *timer) {
    if (timer->spec.release != NULL && timer->releases == 0 && !timer_is(timer, TICK_GROUP)) {
        drain->releases |= timer->bit;
    }
}

void drains_note_cancel(const struct timer *timer) {
    for (EACH_DRAIN(drain)) {
        if (drain->firings & timer->bit) {
            drain->firings &= ~timer->bit;
            release_owe(drain, timer);
        }
    }
}

/* A cancel that has begun may lose to the firing. A timer that outlives its firing has then not
 * ended until that cancel takes effect, which may be after the drain has returned. */
void drains_note_firing(const struct timer *timer) {
    const bool lives_on = timer->spec.period != 0 || timer_is(timer, TICK_REUSABLE | TICK_DISARMED);
    for (EACH_DRAIN(drain)) {
        drain->releases &= lives_on ? ~timer->bit : UINT32_MAX;
        drain->returns |= firing_counts(drain, timer) ? drain->firings & timer->bit : 0;
        drain->firings &= ~timer->bit;
    }
}

void drains_note_return(const struct timer *timer) {
    const bool ends = timer->calls_begun == 0 && timer->spec.period == 0 &&
                      !timer_is(timer, TICK_REUSABLE | TICK_DISARMED);
    for (EACH_DRAIN(drain)) {
        if (ends && (drain->returns & timer->bit)) {
            release_owe(drain, timer);
        }
        drain->returns &= ~timer->bit;
    }
}

void drains_note_release(const struct timer *timer) {
    drains_forget(timer);
}

static void drain_begin(struct drain *drain, tick_ns until) {
    *drain = (struct drain){.until = until};
    for (EACH_TIMER(timer)) {
        const struct arming *arming = &timer->arming;
        if (timer->undisturbed && counts(drain, arming->deadline, arming->is_post) &&
            (timer->spec.period == 0 || arming->deadline <= now)) {
            drain->firings |= timer->bit;
        }
        drain->returns |= timer->running && firing_counts(drain, timer) ? timer->bit : 0;
    }
}

void drains_call(tick_ns until, tick_ns timeout, const struct inside *inside) {
    struct drain *drain = &drains[this_thread];
    const bool was_stopped = run.stopped;
    const tick_ns began = now;
    drain_begin(drain, until);
    TRACE("drains until %jd", (intmax_t)until);
    const int error = tick_service_drain(run.service, until, timeout);
    const bool timed_out = error == -ETIMEDOUT && now - began >= timeout;
    REQUIRE(inside != NULL        ? error == -EDEADLK
            : error == -ECANCELED ? run.stopping
                                  : !was_stopped && (error == 0 || timed_out),
            "drain returned %d", error);
    REQUIRE(error != 0 || (drain->firings | drain->returns | drain->releases) == 0,
            "drain returned before the firings %#x, the returns %#x and the releases %#x",
            drain->firings, drain->returns, drain->releases);
    *drain = (struct drain){0};
}
