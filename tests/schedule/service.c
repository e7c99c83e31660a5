/* Stops go into the history. The others are checked on the spot, by the timers that no call has
 * disturbed. */
#include "tests/schedule/service.h"

#include "tests/schedule/history.h"

static struct event *stop_begin(bool finishes) {
    const bool has_tick_thread = run.script->driver & (ON_NANOSLEEP | ON_TIMERFD | ON_SPIN);
    run.stopping = true;
    return history_begin((struct event){
        .kind = finishes && has_tick_thread ? EVENT_FINISH : EVENT_STOP, .timers = ALL_TIMERS});
}

static void stop_end(struct event *event, int error) {
    history_end(event, error);
    run.stopped = true;
    if (error != 0) {
        return;
    }
    run.stop_has_succeeded = true;
    history_end(history_begin((struct event){.kind = EVENT_WAIT, .timers = ALL_TIMERS}), 0);
    for (EACH_TIMER(timer)) {
        if (timer->accepted || timer->firings > 0) {
            expect_gone(timer);
        }
    }
}

void service_stop(bool finishes, tick_ns timeout, const struct inside *inside) {
    const bool was_stopped = run.stopped;
    const bool says_stopped = tick_service_is_stopped(run.service);
    REQUIRE(says_stopped ? run.stopping : !was_stopped, "tick_service_is_stopped is wrong");
    struct event *event = stop_begin(finishes);
    const int error = (finishes ? tick_service_finish : tick_service_stop)(run.service, timeout);
    REQUIRE(inside != NULL ? error == -EDEADLK
                           : error == 0 || (error == -ETIMEDOUT && timeout != TICK_NEVER),
            "stop returned %d", error);
    stop_end(event, error);
}

void service_destroy(void) {
    struct event *event = stop_begin(true);
    const int error = tick_service_destroy(run.service);
    REQUIRE(error == 0, "destroy returned %d", error);
    stop_end(event, error);
}

/* Those that are pending as they were started. */
static uint32_t untouched_timers(void) {
    uint32_t untouched = 0;
    for (EACH_TIMER(timer)) {
        untouched |= timer->undisturbed && timer->calls_begun == 0 ? timer->bit : 0;
    }
    return run.stopping ? 0 : untouched;
}

void service_check_next_deadline(void) {
    const uint32_t before = untouched_timers();
    const tick_ns next = tick_next_deadline(run.service);
    const tick_ns answered_at = tick_now(run.service);
    const uint32_t throughout = before & untouched_timers();
    for (EACH_TIMER(timer)) {
        REQUIRE(!(throughout & timer->bit) || timer->arming.is_post ||
                    timer->arming.deadline <= answered_at || next <= timer->arming.deadline,
                "the next deadline is later than that of timer %#x", timer->bit);
    }
}

static bool visit(void *context, const tick_info *info) {
    uint32_t *visited = context;
    const struct timer *timer = info->spec.arg;
    if (timer != NULL) {
        REQUIRE(!(*visited & timer->bit), "timer %#x was visited twice", timer->bit);
        *visited |= timer->bit;
    }
    if (run.script->scenario->ending == DURING_CALL) {
        allow_destroy();
    }
    return true;
}

void service_visit_timers(void) {
    const uint32_t before = untouched_timers();
    uint32_t visited = 0;
    const int error = tick_for_each(run.service, visit, &visited);
    const uint32_t missed = before & untouched_timers() & ~visited;
    REQUIRE(error == 0 && missed == 0, "tick_for_each missed the timers %#x", missed);
}
