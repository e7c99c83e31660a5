/* Written from the header's sentences, and shares nothing with the library. */
#include "tests/schedule/contract.h"

static void end(struct timer_state *timer, tick_end why) {
    if (timer->live) {
        timer->live = timer->pending = false;
        timer->why = (uint8_t)why;
    }
}

static void end_if_spent(struct timer_state *timer) {
    if (!timer->pending && !timer->running && !timer->reusable) {
        end(timer, timer->current ? TICK_END_FIRED : TICK_END_CANCELLED);
    }
}

static void arm(struct timer_state *timer, tick_ns deadline) {
    timer->pending = true;
    timer->deadline = timer->latest = deadline;
}

static bool is_due_at(const struct timer_state *timer, tick_ns instant) {
    return instant >= timer->deadline && instant <= timer->latest;
}

static bool all_live(const struct family_state *state, uint32_t timers) {
    for (; timers != 0 && state->timers[__builtin_ctz(timers)].live; timers &= timers - 1) {
    }
    return timers == 0;
}

static bool start(struct family_state *state, struct timer_state *timer,
                  const struct event *event) {
    const int refusal = timer->stopped                      ? -ECANCELED
                        : all_live(state, event->ancestors) ? 0
                                                            : -ENOENT;
    if (event->result != 0) {
        return event->result == -ENOMEM || event->result == refusal;
    }
    for (uint32_t rest = event->ancestors; rest != 0; rest &= rest - 1) {
        state->timers[__builtin_ctz(rest)].descendants |= event->timers;
    }
    timer->ancestors = (uint16_t)event->ancestors;
    timer->live = true;
    timer->reusable = event->flags & (TICK_REUSABLE | TICK_DISARMED);
    timer->fixed_delay = event->flags & TICK_FIXED_DELAY;
    timer->period = event->period;
    timer->repeats = event->period != 0;
    if (!(event->flags & TICK_DISARMED)) {
        arm(timer, event->instant);
    }
    if (event->flags & TICK_POSTED) {
        timer->latest = event->ended_at;
    }
    return refusal == 0;
}

/* On a group, a true tick_cancel also speaks for the descendants, which calls.c checks. */
static bool cancel(struct timer_state *timer, const struct event *event) {
    const bool waits = event->kind == EVENT_CANCEL_WAIT;
    const bool prevented = timer->pending && (waits || !timer->running);
    timer->current = false;
    end(timer, TICK_END_CANCELLED);
    return event->result == prevented || event->result == RESULT_UNKNOWN ||
           (!waits && !event->result && timer->descendants != 0);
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
        if (timer->latest != timer->deadline && is_due_at(timer, event->instant) &&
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
        timer->latest = TICK_NEVER - 1;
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
    return !timer->pending || timer->running || timer->latest >= instant;
}

static bool timer_allows(struct family_state *state, struct timer_state *timer,
                         const struct event *event) {
    const bool was_pending = timer->pending;
    switch (event->kind) {
    case EVENT_START:
        return start(state, timer, event);
    case EVENT_CANCEL:
    case EVENT_CANCEL_WAIT:
        return cancel(timer, event);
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
    case EVENT_EXPIRE:
        end(timer, TICK_END_FIRED);
        return was_pending && timer->deadline <= event->instant;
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

bool contract_allows(struct family_state *state, uint32_t family, const struct event *event) {
    for (uint32_t rest = family & event->timers; rest != 0; rest &= rest - 1) {
        if (!timer_allows(state, &state->timers[__builtin_ctz(rest)], event)) {
            return false;
        }
    }
    for (uint32_t rest = family; rest != 0; rest &= rest - 1) {
        struct timer_state *timer = &state->timers[__builtin_ctz(rest)];
        if (timer->live && !all_live(state, timer->ancestors)) {
            timer->current = false;
            end(timer, TICK_END_CANCELLED);
        }
    }
    return true;
}
