/* What the history cannot express is checked on the spot: that no callback is early, overlaps, runs
 * on the wrong thread or outlives its `arg` or its group, and that each release runs once. */
#include "tests/schedule/callbacks.h"

#include "tests/schedule/calls.h"
#include "tests/schedule/drains.h"
#include "tests/schedule/history.h"
#include "tests/schedule/host.h"
#include "tests/schedule/machine/system.h"
#include "tests/schedule/order.h"

static void check_place(const struct timer *timer) {
    const bool is_urgent = timer_is(timer, TICK_URGENT);
    REQUIRE(timer_is(timer, TICK_DIRECT) || host_may_run(timer->spec.lane, is_urgent),
            "timer %#x runs on another's thread or in another's job", timer->bit);
    REQUIRE(timer->starter != 1U << this_thread, "timer %#x fired inside its start", timer->bit);
    REQUIRE(!timer->undisturbed || is_urgent || timer->arming.poll == 0 ||
                timer->arming.poll != host_current_poll(),
            "timer %#x fired in the poll that armed it", timer->bit);
}

/* A trigger that ended before the threads were last idle came before the timer was claimed. */
static void triggers_read(const struct timer *timer) {
    for (int i = 0; i < THREADS_MOST; i++) {
        if (timer->triggered_at[i] != 0 && history_was_idle_since(timer->triggered_at[i])) {
            races_check(&run.letters->from_trigger[timer_number(timer)][i], sizeof(int),
                        ACCESS_READ, CALLER);
        }
    }
}

static void callback_enter(struct timer *timer, const tick_event *event) {
    history_fire(timer->bit, event);
    data_use(timer);
    triggers_read(timer);
    REQUIRE(timer->firings < FIRINGS_MOST, "timer %#x fired after its cancel", timer->bit);
    REQUIRE(event->timer.id == timer->handle.id, "timer %#x got another's event", timer->bit);
    REQUIRE(!timer->running, "timer %#x overlaps itself", timer->bit);
    check_place(timer);
    order_check(timer, event->deadline);
    timer->running = true;
    timer->on_urgent_thread = host_on_urgent_thread();
    timer->fired_for = event->deadline;
    timer->undisturbed = false;
    timer->firings++;
    drains_note_firing(timer);
    if (timer->spec.lane != 0) {
        REQUIRE(!run.lane_is_busy[timer->spec.lane], "timer %#x overlaps its lane", timer->bit);
        run.lane_is_busy[timer->spec.lane] = true;
        touch(&run.letters->in_lane[timer->spec.lane]);
    }
    REQUIRE(tick_now(run.service) >= event->deadline, "timer %#x fired early", timer->bit);
}

static void callback_leave(struct timer *timer) {
    const tick_ns returned_at = tick_now(run.service);
    data_use(timer);
    if (timer->spec.lane != 0) {
        touch(&run.letters->in_lane[timer->spec.lane]);
        run.lane_is_busy[timer->spec.lane] = false;
    }
    touch(&run.letters->from_firing[timer_number(timer)][timer->returns++]);
    timer->running = false;
    drains_note_return(timer);
    history_return(timer->bit, returned_at);
}

static void fire(struct timer *timer, const tick_event *event, tick_callback callback) {
    static const struct line nothing;
    const struct inside inside = {timer, event};
    REQUIRE(callback == timer->spec.callback, "timer %#x got another's callback", timer->bit);
    callback_enter(timer, event);
    const struct line *line =
        run.firings < LINES_MOST ? &run.script->callbacks[run.firings] : &nothing;
    run.firings++;
    if (run.script->scenario->ending == AFTER_CALLBACK) {
        host_end_loop();
        allow_destroy();
    }
    wake_all(&run.firings);
    calls_act(line, &inside);
    /* Only the actor's wait can have superseded the firing, so that call has begun. */
    if (run.script->scenario->ending == DURING_CALL && !run.stopping && !tick_is_current(event)) {
        allow_destroy();
    }
    if (timer->firings >= FIRINGS_MOST) {
        calls_act(&(const struct line){.action = CANCEL, .variant = true}, &inside);
    }
    callback_leave(timer);
    /* The loop of the manual clock cannot go on from the middle of a beat. */
    if (line->action == EXIT_THREAD && run.script->driver != ON_MANUAL) {
        TRACE("exits");
        system_exit_thread();
    }
}

/* Three callbacks: one more than the scaled library has numbers for. */
static void first_callback(void *arg, const tick_event *event) {
    fire(arg, event, first_callback);
}

static void second_callback(void *arg, const tick_event *event) {
    fire(arg, event, second_callback);
}

static void third_callback(void *arg, const tick_event *event) {
    fire(arg, event, third_callback);
}

static void on_release(void *arg, tick_end why) {
    struct timer *timer = arg;
    if (timer->spec.callback == NULL && why == TICK_END_FIRED) {
        history_expiry(timer->bit);
        run.expiries++;
    }
    history_end(history_begin((struct event){.kind = EVENT_RELEASE, .timers = timer->bit}), why);
    step(CALLER);
    REQUIRE(timer->releases++ == 0, "timer %#x was released twice", timer->bit);
    touch(&run.letters->from_release[timer_number(timer)]);
    data_use_ancestors(timer);
    expect_gone(timer);
    drains_note_release(timer);
}

void callbacks_attach(struct timer *timer) {
    static const tick_callback callbacks[] = {first_callback, second_callback, third_callback};
    tick_spec *spec = &timer->spec;
    spec->callback =
        spec->callback != NULL ? callbacks[run.count % run.script->callback_count] : NULL;
    spec->release = spec->release != NULL ? on_release : NULL;
    spec->arg = timer;
}
