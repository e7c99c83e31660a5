/* Every call on a timer goes into the history, and what it promises on returning is checked. */
#include "tests/schedule/calls.h"

#include "tests/schedule/callbacks.h"
#include "tests/schedule/caps.h"
#include "tests/schedule/drains.h"
#include "tests/schedule/history.h"
#include "tests/schedule/host.h"
#include "tests/schedule/machine/random.h"
#include "tests/schedule/machine/system.h"
#include "tests/schedule/service.h"
#include "tests/schedule/waits.h"

enum { CHURN_ROUNDS = 6 }; /* More than an inbox holds. */

/* ---- Starting ---- */

static struct arming arming_of(const struct event *event) {
    return (struct arming){.deadline = event->instant,
                           .is_post = event->kind == EVENT_TRIGGER ||
                                      (event->kind == EVENT_START && (event->flags & TICK_POSTED)),
                           .thread = this_thread,
                           .poll = host_current_poll(),
                           .rank = event->began};
}

/* A child may end, and a group with no callback fire, with nothing to show for it. */
static void note_arming(struct timer *timer, const struct event *event, int calls_before) {
    const tick_ns made_at = tick_now(run.service);
    timer->undisturbed = timer->calls_begun == calls_before + 1 && timer->firings == 0 &&
                         timer->ancestors == 0 && timer->spec.callback != NULL;
    timer->overdue = false;
    timer->overtaken = 0;
    timer->arming = arming_of(event);
    timer->arming.made_at = made_at;
}

/* Puts it under one of the groups that have been started, ended or not. */
static void parent_choose(struct timer *timer, uint64_t target) {
    uint32_t groups = 0;
    for (EACH_TIMER(other)) {
        groups |= other->accepted && timer_is(other, TICK_GROUP) ? other->bit : 0;
    }
    if (groups != 0) {
        const struct timer *parent = &run.timers[__builtin_ctz(random_member(&target, groups))];
        knowledge_acquire(&parent->started); /* As passing the handle would. */
        timer->spec.parent = parent->handle;
        timer->ancestors = parent->ancestors | parent->bit;
    }
}

static void check_refusal(int error) {
    REQUIRE(error != -ENOMEM || run.script->scenario->resources != NEVER_REFUSED,
            "-ENOMEM with memory to spare");
}

static void start(const struct line *line, const struct inside *inside) {
    const bool is_post = line->spec.flags & TICK_POSTED;
    const tick_ns deadline = is_post ? tick_now(run.service) : line->spec.when;
    if (run.count == TIMERS_MOST) {
        return;
    }
    struct timer *timer = &run.timers[run.count];
    *timer = (struct timer){.bit = 1U << run.count++, .spec = line->spec};
    const tick_spec *spec = &timer->spec;
    if (line->has_parent) {
        parent_choose(timer, line->target);
    }
    callbacks_attach(timer);
    data_create(timer);
    int *own = &timer->data->own;
    if (inside != NULL && !timer_is(timer, TICK_DISARMED)) {
        drains_note_offspring(inside->timer, timer, deadline, is_post);
    }

    struct event *event =
        history_begin((struct event){EVENT_START, timer->bit, deadline, .period = spec->period,
                                     .flags = spec->flags, .ancestors = timer->ancestors});
    timer->arming = arming_of(event);
    timer->starter = 1U << this_thread;
    const struct census census = caps_count(timer);
    const int error = tick_schedule(run.service, spec, &timer->handle);
    timer->starter = 0;
    history_end(event, error);
    check_refusal(error);
    caps_check(timer, census, error);
    if (error != 0) {
        REQUIRE(timer->firings + timer->releases == 0, "a start that failed had an effect");
        drains_forget(timer);
        data_free(timer);
        return;
    }
    if (run.script->scenario->mistake == WRITES_AFTER_ARMING) {
        touch(own);
    }
    knowledge_release(&timer->started);
    timer->accepted = true;
    if (!timer_is(timer, TICK_DISARMED) && run.script->scenario->ending != AFTER_CALLBACK) {
        note_arming(timer, event, -1);
    }
}

static void churn_callback(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
    run.churn.fired++;
}

/* Starts and cancels timers that are only counted. Each is due before the last, so each leaves an
 * entry or a job behind. */
static void churn(const struct line *line) {
    tick_spec spec = {churn_callback, .when = line->spec.when, .lane = line->spec.lane,
                      .flags = line->spec.flags & (TICK_ABSOLUTE | TICK_URGENT | TICK_POSTED)};
    for (int round = 0; round < CHURN_ROUNDS; round++) {
        tick_timer handle;
        spec.when -= spec.when > 0 && spec.when != TICK_NEVER;
        const int error = tick_schedule(run.service, &spec, &handle);
        check_refusal(error);
        if (error == 0) {
            const bool prevented = tick_cancel(run.service, handle);
            run.churn.started++;
            run.churn.prevented += prevented;
        }
    }
}

/* ---- Changing ---- */

/* The callback must see what was written before a trigger, even one that merges. */
static int trigger(struct timer *timer, struct event *event) {
    const bool is_first = !(timer->triggerers & 1U << this_thread);
    timer->triggerers |= 1U << this_thread;
    if (is_first) {
        touch(&run.letters->from_trigger[timer_number(timer)][this_thread]);
    }
    event->instant = tick_now(run.service);
    const int error = tick_trigger(run.service, timer->handle);
    if (is_first && error == 0) {
        timer->triggered_at[this_thread] = history_rank();
    }
    return error;
}

static int64_t call(struct timer *timer, const struct line *line, const struct inside *inside,
                    struct event *event) {
    switch (event->kind) {
    case EVENT_CANCEL:
        return tick_cancel(run.service, timer->handle);
    case EVENT_CANCEL_WAIT:
    case EVENT_DISARM_WAIT:
    case EVENT_WAIT:
    case EVENT_GROUP_WAIT:
        return waits_call(timer, line, inside, event);
    case EVENT_TRIGGER:
        return trigger(timer, event);
    case EVENT_DISARM:
        return tick_disarm(run.service, timer->handle);
    case EVENT_RESET:
        return tick_reset_at(run.service, timer->handle, event->instant, line->conditions);
    case EVENT_SET_PERIOD:
        return tick_set_period(run.service, timer->handle, event->period);
    case EVENT_IS_PENDING:
        return tick_is_pending(run.service, timer->handle, &event->instant);
    default:
        return tick_is_current(inside != NULL ? inside->event : NULL);
    }
}

static void drains_note_change(enum event_kind kind, const struct timer *timer, tick_ns deadline,
                               const struct inside *inside) {
    if (kind == EVENT_CANCEL || kind == EVENT_CANCEL_WAIT) {
        drains_note_cancel(timer);
    } else {
        drains_forget(timer);
    }
    if (kind == EVENT_RESET && inside != NULL && timer->calls_begun == timer->calls_ended) {
        drains_note_offspring(inside->timer, timer, deadline, false);
    }
}

static void change(enum event_kind kind, const struct line *line, const struct inside *inside) {
    const bool own = inside != NULL && (line->variant || kind == EVENT_IS_CURRENT);
    if (run.count == 0) {
        return;
    }
    struct timer *timer = own ? inside->timer : &run.timers[line->target % (uint32_t)run.count];
    if (!own && !timer->accepted) {
        return;
    }
    if (!own) {
        knowledge_acquire(&timer->started); /* As passing the handle would. */
    }
    const struct event planned = {kind,
                                  timer->bit,
                                  line->spec.when,
                                  .period = line->spec.period,
                                  .flags = line->conditions,
                                  .by_own_callback = inside != NULL && inside->timer == timer};
    if (line->action & (IS_PENDING | IS_CURRENT | VAIN_RESET | WAIT | GROUP_WAIT)) {
        struct event *event = history_begin(planned); /* These leave the timer undisturbed. */
        history_end(event, call(timer, line, inside, event));
        return;
    }
    drains_note_change(kind, timer, line->spec.when, inside);
    const int calls_before = timer->calls_ended;
    timer->calls_begun++;
    timer->undisturbed = false;
    struct event *event = history_begin(planned);
    history_end(event, call(timer, line, inside, event));
    timer->calls_ended++;
    const bool arms = kind == EVENT_RESET || (kind == EVENT_TRIGGER && timer_is_fresh_work(timer));
    if (arms && event->result == 0) {
        note_arming(timer, event, calls_before);
    } else if (kind == EVENT_RESET) {
        drains_forget(timer);
    } else if (kind == EVENT_CANCEL && event->result) {
        expect_gone(timer);
    } else if (kind == EVENT_CANCEL && run.script->scenario->mistake == FREES_AFTER_CANCEL) {
        data_free(timer);
    }
}

void calls_act(const struct line *line, const struct inside *inside) {
    static const struct {
        uint32_t actions;
        enum event_kind kind;
    } changes[] = {{CANCEL | REPLACE, EVENT_CANCEL}, {CANCEL_WAIT, EVENT_CANCEL_WAIT},
                   {DISARM, EVENT_DISARM},           {RESET | RESET_IF | VAIN_RESET, EVENT_RESET},
                   {SET_PERIOD, EVENT_SET_PERIOD},   {IS_PENDING, EVENT_IS_PENDING},
                   {IS_CURRENT, EVENT_IS_CURRENT},   {TRIGGER, EVENT_TRIGGER},
                   {DISARM_WAIT, EVENT_DISARM_WAIT}, {WAIT, EVENT_WAIT},
                   {GROUP_WAIT, EVENT_GROUP_WAIT}};
    system_see_returned();
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (line->action & changes[i].actions) {
            change(changes[i].kind, line, inside);
        }
    }
    if (line->action & (START | REPLACE)) {
        start(line, inside);
    } else if (line->action == CHURN) {
        churn(line);
    } else if (line->action == DRAIN) {
        drains_call(line->until, line->timeout, inside);
    } else if (line->action & (STOP | FINISH)) {
        service_stop(line->action == FINISH, line->timeout, inside);
    } else if (line->action == NEXT_DEADLINE) {
        service_check_next_deadline();
    } else if (line->action == FOR_EACH) {
        service_visit_timers();
    } else if (line->action == POLL) {
        host_poll_beside_loop(inside != NULL);
    } else if (line->action == BLOCK && inside != NULL && !timer_is(inside->timer, TICK_DIRECT)) {
        inside->timer->blocked = true;
        sleep_until(now + BEAT);
        inside->timer->blocked = false;
    }
}
