/* Written from the header's sentences, and shares nothing with the library. */
#include "tests/schedule/contract.h"

static void end(struct timer_state *timer, tick_end why) {
    if (timer->live) {
        timer->live = timer->pending = false;
        timer->why = why;
    }
}

static void end_if_spent(struct timer_state *timer) {
    if (!timer->pending && !timer->running && !timer->reusable) {
        end(timer, timer->current ? TICK_END_FIRED : TICK_END_CANCELLED);
    }
}

static void arm(struct timer_state *timer, tick_ns deadline) {
    timer->pending = true;
    timer->deadline = deadline;
    timer->at_least = false;
}

static bool is_due_at(const struct timer_state *timer, tick_ns instant) {
    return timer->at_least ? instant >= timer->deadline : instant == timer->deadline;
}

static bool start(struct timer_state *timer, const struct event *event) {
    if (event->result != 0) {
        return event->result == -ENOMEM || (event->result == -ECANCELED && timer->stopped);
    }
    timer->live = true;
    timer->reusable = event->flags & (TICK_REUSABLE | TICK_DISARMED);
    timer->fixed_delay = event->flags & TICK_FIXED_DELAY;
    timer->period = event->period;
    timer->repeats = event->period != 0;
    if (!(event->flags & TICK_DISARMED)) {
        arm(timer, event->instant);
    }
    return !timer->stopped;
}

static bool reset(struct timer_state *timer, const struct event *event) {
    if (timer->stopped) {
        return event->result == -ECANCELED;
    }
    if (!timer->live || !(timer->pending || timer->reusable || event->by_own_callback)) {
        return event->result == -ENOENT;
    }
    bool refused = event->flags & TICK_IF_PENDING;
    if (timer->pending) {
        refused = ((event->flags & TICK_IF_EARLIER) && event->instant >= timer->deadline) ||
                  ((event->flags & TICK_IF_LATER) && event->instant <= timer->deadline);
        if (timer->at_least && event->instant >= timer->deadline &&
            (event->flags & (TICK_IF_EARLIER | TICK_IF_LATER))) {
            refused = event->result != 0;
        }
    }
    if (!refused) {
        timer->current = false;
        arm(timer, event->instant);
    }
    return event->result == (refused ? -EALREADY : 0);
}

static bool set_period(struct timer_state *timer, const struct event *event) {
    if (timer->live && event->result == 0) {
        timer->repeats = event->period != 0;
        timer->period = timer->repeats ? event->period : timer->period;
        return true;
    }
    return event->result == (timer->live ? -ENOMEM : -ENOENT);
}

static bool fire(struct timer_state *timer, const struct event *event) {
    const bool allowed = timer->pending && !timer->running && is_due_at(timer, event->instant);
    timer->pending = false;
    timer->running = timer->current = true;
    timer->waits_after = timer->repeats && timer->fixed_delay;
    if (timer->repeats) {
        arm(timer,
            timer->fixed_delay ? TICK_NEVER : event->instant + (event->result + 1) * timer->period);
    }
    return allowed;
}

static bool finish(struct timer_state *timer, const struct event *event) {
    const bool allowed = timer->running;
    timer->running = false;
    if (timer->waits_after && timer->current && timer->pending) {
        arm(timer, event->instant + timer->period);
        timer->at_least = true;
    }
    end_if_spent(timer);
    return allowed;
}

static void stop(struct timer_state *timer) {
    timer->stopped = true;
    if (timer->live && (timer->pending || timer->reusable)) {
        timer->current = false;
        end(timer, TICK_END_STOPPED);
    }
    end(timer, timer->current ? TICK_END_FIRED : TICK_END_CANCELLED);
}

static bool may_wait_until(const struct timer_state *timer, tick_ns instant) {
    return !timer->pending || timer->running || timer->deadline >= instant ||
           (timer->at_least && instant != TICK_NEVER);
}

bool contract_allows(struct timer_state *timer, const struct event *event) {
    const bool was_pending = timer->pending;
    switch (event->kind) {
    case EVENT_START:
        return start(timer, event);
    case EVENT_CANCEL:
    case EVENT_CANCEL_WAIT:
        timer->current = false;
        end(timer, TICK_END_CANCELLED);
        return event->result == (was_pending && !(timer->running && event->kind == EVENT_CANCEL));
    case EVENT_DISARM:
        timer->pending = timer->current = false;
        end_if_spent(timer);
        return event->result == was_pending;
    case EVENT_RESET:
        return reset(timer, event);
    case EVENT_SET_PERIOD:
        return set_period(timer, event);
    case EVENT_IS_PENDING:
        return event->result == was_pending && (!was_pending || is_due_at(timer, event->instant));
    case EVENT_IS_CURRENT:
        return event->result == timer->current;
    case EVENT_FIRE:
        return fire(timer, event);
    case EVENT_FINISH:
        return finish(timer, event);
    case EVENT_RELEASE:
        return !timer->live && !timer->running && event->result == timer->why;
    case EVENT_STOP:
        stop(timer);
        return true;
    case EVENT_IDLE:
        return may_wait_until(timer, event->instant);
    }
    return false;
}
