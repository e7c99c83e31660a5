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
    timer->posted = timer->outlives_finish = false;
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
        return event->result == -ENOMEM || event->result == -EAGAIN || event->result == refusal;
    }
    for (uint32_t rest = event->ancestors; rest != 0; rest &= rest - 1) {
        state->timers[__builtin_ctz(rest)].descendants |= (uint16_t)event->timers;
    }
    timer->ancestors = (uint16_t)event->ancestors;
    timer->live = true;
    timer->reusable = event->flags & (TICK_REUSABLE | TICK_DISARMED);
    timer->fixed_delay = event->flags & TICK_FIXED_DELAY;
    timer->direct = event->flags & TICK_DIRECT;
    timer->is_group = event->flags & TICK_GROUP;
    timer->period = event->period;
    timer->repeats = event->period != 0;
    if (!(event->flags & TICK_DISARMED)) {
        arm(timer, event->instant);
    }
    if (event->flags & TICK_POSTED) {
        timer->latest = event->ended_at;
        timer->posted = true;
        timer->outlives_finish = event->ancestors == 0;
    }
    return refusal == 0;
}

/* On a group, a true tick_cancel also speaks for the descendants, which calls.c checks. */
static bool cancel(struct timer_state *timer, const struct event *event) {
    const bool waits = event->kind != EVENT_CANCEL;
    const bool prevented = timer->pending && (waits || !timer->running);
    timer->current = false;
    end(timer, TICK_END_CANCELLED);
    return event->result == prevented || event->result == RESULT_UNKNOWN ||
           (!waits && !event->result && timer->descendants != 0);
}

static bool disarm(struct timer_state *timer, const struct event *event) {
    const bool was_pending = timer->pending;
    timer->pending = timer->current = false;
    end_if_spent(timer);
    return event->result == was_pending || event->result == RESULT_UNKNOWN;
}

static bool disarm_wait(struct timer_state *timer, const struct event *event) {
    timer->ignorers |= timer->live && timer->running ? (uint16_t)event->flags : 0;
    return timer->reusable ? disarm(timer, event) : cancel(timer, event);
}

/* False if a reset or a trigger has no effect, and must return *result. */
static bool can_arm(const struct timer_state *timer, const struct event *event, int *result) {
    const bool is_ignored = timer->ignorers != 0 && event->by_own_callback;
    const bool is_armable =
        timer->live && (timer->pending || timer->reusable || event->by_own_callback);
    *result = timer->stopped ? -ECANCELED : is_ignored || is_armable ? 0 : -ENOENT;
    return *result == 0 && !is_ignored;
}

static bool trigger(struct timer_state *timer, const struct event *event) {
    int result = 0;
    if (can_arm(timer, event, &result) && !(timer->pending && timer->posted)) {
        timer->current = false;
        arm(timer, event->instant);
        timer->latest = event->ended_at;
        timer->posted = !timer->direct;
    }
    return event->result == result;
}

static bool reset(struct timer_state *timer, const struct event *event) {
    int result = 0;
    if (!can_arm(timer, event, &result)) {
        return event->result == result;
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

static void stop(struct timer_state *timer) {
    timer->stopped = true;
    if (timer->live && (timer->pending || timer->reusable)) {
        timer->current = false;
        end(timer, TICK_END_STOPPED);
    }
    end(timer, timer->current ? TICK_END_FIRED : TICK_END_CANCELLED);
}

static void finish(struct timer_state *timer) {
    timer->stopped = true;
    if (!timer->pending || !timer->outlives_finish) {
        stop(timer);
    }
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
    if (timer->stopped) {
        stop(timer);
    }
    return allowed;
}

static bool callback_return(struct timer_state *timer, const struct event *event) {
    const bool allowed = timer->running;
    timer->running = false;
    timer->ignorers = 0;
    if (timer->waits_after && timer->current && timer->pending) {
        arm(timer, event->instant + timer->period);
        timer->latest = TICK_NEVER - 1;
    }
    end_if_spent(timer);
    return allowed;
}

static bool may_wait_until(const struct timer_state *timer, tick_ns instant) {
    return !timer->pending || timer->running || timer->latest >= instant;
}

static bool any_remains(const struct family_state *state, uint32_t timers) {
    for (; timers != 0; timers &= timers - 1) {
        const struct timer_state *timer = &state->timers[__builtin_ctz(timers)];
        if (timer->live || timer->running) {
            return true;
        }
    }
    return false;
}

static bool remains(const struct family_state *state, const struct timer_state *timer) {
    return timer->live || timer->running || any_remains(state, timer->descendants);
}

static bool group_wait(const struct family_state *state, const struct timer_state *timer,
                       const struct event *event) {
    if (timer->live && !timer->is_group) {
        return event->result == -EINVAL;
    }
    return event->result == 0 ? !any_remains(state, timer->descendants) : event->result != -EINVAL;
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
        return disarm(timer, event);
    case EVENT_DISARM_WAIT:
        return disarm_wait(timer, event);
    case EVENT_GIVE_UP:
        timer->ignorers &= (uint16_t)~event->flags;
        return true;
    case EVENT_WAIT:
        return event->result != 0 || !remains(state, timer);
    case EVENT_GROUP_WAIT:
        return group_wait(state, timer, event);
    case EVENT_AWAITS:
        return remains(state, timer);
    case EVENT_AWAITS_CHILD:
        return any_remains(state, timer->descendants);
    case EVENT_TRIGGER:
        return trigger(timer, event);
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
    case EVENT_RETURN:
        return callback_return(timer, event);
    case EVENT_EXPIRE:
        end(timer, TICK_END_FIRED);
        return was_pending && timer->deadline <= event->instant;
    case EVENT_RELEASE:
        return !timer->live && !timer->running && event->result == timer->why;
    case EVENT_STOP:
        stop(timer);
        return true;
    case EVENT_FINISH:
        finish(timer);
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
