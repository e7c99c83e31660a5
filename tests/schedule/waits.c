/* A wait that returns too early is caught on the spot. One that sleeps on after its goal has been
 * met is caught in the history, so a timeout cannot hide a lost wake-up. */
#include "tests/schedule/waits.h"

/* One for each thread. It has no timers while that thread does not wait. */
static struct event waits[THREADS_MOST];

void waits_reset(void) {
    for (int i = 0; i < THREADS_MOST; i++) {
        waits[i].timers = 0;
    }
}

void waits_note_idle(void) {
    for (int i = 0; i < THREADS_MOST; i++) {
        if (waits[i].timers != 0) {
            history_end(history_begin(waits[i]), 0);
        }
    }
}

/* Two callbacks may wait for each other, and a timer that is not cancelled may never end. */
static tick_ns timeout_of(enum event_kind kind, const struct line *line, bool is_inside) {
    if (is_inside && line->timeout != 0) {
        return BEAT / 2;
    }
    const bool cancels = kind == EVENT_CANCEL_WAIT || kind == EVENT_DISARM_WAIT;
    return !cancels && line->timeout == TICK_NEVER ? 4 * BEAT : line->timeout;
}

static int call(enum event_kind kind, tick_timer handle, tick_ns timeout, bool *prevented) {
    switch (kind) {
    case EVENT_CANCEL_WAIT:
        return tick_cancel_wait(run.service, handle, timeout, prevented);
    case EVENT_DISARM_WAIT:
        return tick_disarm_wait(run.service, handle, timeout, prevented);
    case EVENT_WAIT:
        return tick_wait(run.service, handle, timeout);
    default:
        return tick_group_wait(run.service, handle, timeout);
    }
}

static uint32_t descendants_of(const struct timer *group) {
    uint32_t descendants = 0;
    for (EACH_TIMER(timer)) {
        descendants |= timer->accepted && (timer->ancestors & group->bit) ? timer->bit : 0;
    }
    return descendants;
}

static void expect_all_gone(uint32_t timers) {
    for (EACH_TIMER(timer)) {
        if (timers & timer->bit) {
            expect_gone(timer);
        }
    }
}

int64_t waits_call(struct timer *timer, const struct line *line, const struct inside *inside,
                   struct event *event) {
    const enum event_kind kind = event->kind;
    const tick_ns timeout = timeout_of(kind, line, inside != NULL);
    const bool lives_on =
        kind == EVENT_DISARM_WAIT && timer_is(timer, TICK_REUSABLE | TICK_DISARMED);
    const bool is_own = inside != NULL && inside->timer == timer;
    const bool is_under = inside != NULL && (inside->timer->ancestors & timer->bit);
    const uint32_t descendants = descendants_of(timer);
    const int firings = timer->firings;
    const tick_ns began = now;
    bool prevented = false;

    event->flags = 1U << this_thread;
    waits[this_thread] = (struct event){
        .kind = kind == EVENT_GROUP_WAIT ? EVENT_AWAITS_CHILD : EVENT_AWAITS, .timers = timer->bit};
    if (inside != NULL) {
        inside->timer->blocked = true;
    }
    const int error =
        call(kind, timer->handle, timeout, line->asks_if_prevented ? &prevented : NULL);
    if (inside != NULL) {
        inside->timer->blocked = false;
    }
    waits[this_thread].timers = 0;

    if (error == -EINVAL) {
        REQUIRE(kind == EVENT_GROUP_WAIT && !timer_is(timer, TICK_GROUP), "a wait was invalid");
    } else if (is_own || (is_under && (!lives_on || error == -EDEADLK))) {
        REQUIRE(error == -EDEADLK, "a callback's wait for itself returned %d", error);
    } else if (error != 0) {
        REQUIRE(error == -ETIMEDOUT && now - began >= timeout, "a wait returned %d", error);
    } else if (lives_on) {
        expect_returned(timer, firings);
    } else {
        expect_all_gone(kind == EVENT_GROUP_WAIT ? descendants : timer->bit);
    }
    if (kind == EVENT_WAIT || kind == EVENT_GROUP_WAIT) {
        return error;
    }
    if (kind == EVENT_DISARM_WAIT && error != 0) {
        history_add_beside(event, EVENT_GIVE_UP);
    }
    return line->asks_if_prevented ? prevented : RESULT_UNKNOWN;
}
