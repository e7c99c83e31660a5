/* Every call goes into the history. What that cannot express is checked on the spot: that no
 * callback is early, overlaps, overtakes or outlives its `arg`, and that each release runs once. */
#include "tests/schedule/timers.h"

#include <signal.h>

#include "tests/schedule/history.h"
#include "tests/schedule/host.h"
#include "tests/schedule/machine/races.h"
#include "tests/schedule/machine/random.h"
#include "tests/schedule/machine/signals.h"
#include "tests/schedule/machine/system.h"

enum {
    FIRINGS_MOST = 3, /* Then a timer cancels itself, so that the run comes to rest. */
    LANES = 5,
    ALL_TIMERS = (1 << TIMERS_MOST) - 1,
};

struct timer {
    uint32_t bit;
    tick_spec spec;
    tick_timer handle;
    struct knowledge started;
    bool accepted;
    int *data; /* Stands for `arg`: freed as soon as the contract says that it may be. */
    int firings, releases;
    bool running, blocked;

    /* While it is known to be pending for `deadline`, having been armed at `armed_at`. */
    bool undisturbed;
    tick_ns deadline, armed_at;
    int armer, armed_in_poll, calls_begun, calls_ended;
    uint32_t armed_rank;
};

/* A running callback. */
struct inside {
    struct timer *timer;
    const tick_event *event;
};

static struct run {
    const struct script *script;
    tick_service *service;
    struct timer timers[TIMERS_MOST];
    int count, firings;
    struct knowledge fired;
    int *lanes[LANES]; /* What each lane's callbacks share with no lock. */
    bool lane_is_busy[LANES];
    bool stopping, signal_is_hosts;
} run;

static void act(const struct line *line, const struct inside *inside);

void timers_reset(const struct script *script, tick_service *service) {
    run = (struct run){.script = script, .service = service};
    for (int lane = 0; lane < LANES; lane++) {
        run.lanes[lane] = heap_allocate(sizeof(int), sizeof(int));
    }
}

/* ---- A timer's data ---- */

static void touch(int *data) {
    races_check(data, sizeof *data, ACCESS_WRITE, CALLER);
}

static void data_use(const struct timer *timer) {
    REQUIRE(timer->data != NULL, "the callback of timer %#x outlived its data", timer->bit);
    touch(timer->data);
}

static void data_free(struct timer *timer) {
    if (timer->data != NULL) {
        heap_free(timer->data, sizeof *timer->data);
        timer->data = NULL;
    }
}

/* The caller has been told that the service is done with the timer. */
static void expect_gone(struct timer *timer) {
    REQUIRE(!timer->running && timer->releases == (timer->spec.release != NULL),
            "timer %#x is running or unreleased after a wait for it", timer->bit);
    data_free(timer);
}

/* ---- Callbacks ---- */

static bool runs_in_order_with(const struct timer *a, const struct timer *b) {
    const enum pool pool = run.script->pool;
    return pool == NO_WORKERS || (a->spec.lane != 0 && a->spec.lane == b->spec.lane) ||
           (pool == ONE_WORKER && !((a->spec.flags | b->spec.flags) & TICK_DIRECT));
}

static void check_order(const struct timer *timer, tick_ns deadline) {
    for (const struct timer *other = run.timers; other < run.timers + run.count; other++) {
        const bool armed_first = timer->undisturbed && other->armer == timer->armer &&
                                 other->armed_rank < timer->armed_rank;
        const bool comes_first = other->deadline < deadline + armed_first;
        REQUIRE(!other->undisturbed || other == timer || run.stopping || !comes_first ||
                    other->armed_at >= deadline || !runs_in_order_with(timer, other),
                "timer %#x overtook timer %#x", timer->bit, other->bit);
    }
}

static void callback_enter(struct timer *timer, const tick_event *event) {
    history_fire(timer->bit, event);
    data_use(timer);
    REQUIRE(event->timer.id == timer->handle.id, "timer %#x got another's event", timer->bit);
    REQUIRE(!timer->running, "timer %#x overlaps itself", timer->bit);
    check_order(timer, event->deadline);
    REQUIRE(!timer->undisturbed || timer->armed_in_poll == 0 ||
                timer->armed_in_poll != host_current_poll(),
            "timer %#x fired in the poll that armed it", timer->bit);
    timer->running = true;
    timer->undisturbed = false;
    timer->firings++;
    if (timer->spec.lane != 0) {
        REQUIRE(!run.lane_is_busy[timer->spec.lane], "timer %#x overlaps its lane", timer->bit);
        run.lane_is_busy[timer->spec.lane] = true;
        touch(run.lanes[timer->spec.lane]);
    }
    REQUIRE(tick_now(run.service) >= event->deadline, "timer %#x fired early", timer->bit);
}

static void callback_leave(struct timer *timer) {
    const tick_ns returned_at = tick_now(run.service);
    data_use(timer);
    if (timer->spec.lane != 0) {
        touch(run.lanes[timer->spec.lane]);
        run.lane_is_busy[timer->spec.lane] = false;
    }
    timer->running = false;
    history_finish(timer->bit, returned_at);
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
        races_release(&run.fired);
    }
    wake_all(&run.fired);
    act(line, &inside);
    if (timer->firings >= FIRINGS_MOST) {
        act(&(const struct line){.action = CANCEL, .variant = true}, &inside);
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
    history_end(history_begin((struct event){.kind = EVENT_RELEASE, .timers = timer->bit}), why);
    step(CALLER);
    REQUIRE(timer->releases++ == 0, "timer %#x was released twice", timer->bit);
    data_free(timer);
}

/* ---- Calls ---- */

static void note_arming(struct timer *timer, const struct event *event, int calls_before) {
    const tick_ns armed_at = tick_now(run.service);
    timer->undisturbed = timer->calls_begun == calls_before + 1 && timer->firings == 0;
    timer->deadline = event->instant;
    timer->armed_at = armed_at;
    timer->armer = this_thread;
    timer->armed_in_poll = host_current_poll();
    timer->armed_rank = event->began;
}

static void start(const struct line *line) {
    static const tick_callback callbacks[] = {first_callback, second_callback, third_callback};
    if (run.count == TIMERS_MOST) {
        return;
    }
    struct timer *timer = &run.timers[run.count];
    *timer = (struct timer){.bit = 1U << run.count++, .spec = line->spec};
    tick_spec *spec = &timer->spec;
    spec->callback = callbacks[run.count % COUNT_OF(callbacks)];
    spec->arg = timer;
    spec->release = spec->release != NULL ? on_release : NULL;
    int *data = timer->data = heap_allocate(sizeof *data, sizeof *data);
    touch(data);

    struct event *event = history_begin((struct event){
        EVENT_START, timer->bit, spec->when, .period = spec->period, .flags = spec->flags});
    const int error = tick_schedule(run.service, spec, &timer->handle);
    history_end(event, error);
    REQUIRE(error != -ENOMEM || run.script->scenario->resources != NEVER_REFUSED,
            "-ENOMEM with memory to spare");
    if (error != 0) {
        data_free(timer);
        return;
    }
    if (run.script->scenario->mistake == WRITES_AFTER_ARMING) {
        touch(data);
    }
    races_release(&timer->started);
    timer->accepted = true;
    if (!(spec->flags & TICK_DISARMED) && run.script->scenario->ending != AFTER_CALLBACK) {
        note_arming(timer, event, -1);
    }
}

static bool cancel_wait(struct timer *timer, tick_ns timeout, const struct inside *inside) {
    bool prevented = false;
    if (inside != NULL) {
        timeout = timeout != 0 ? BEAT / 2 : 0; /* Two callbacks may wait for each other. */
        inside->timer->blocked = true;
    }
    const tick_ns began = now;
    const int error = tick_cancel_wait(run.service, timer->handle, timeout, &prevented);
    if (inside != NULL) {
        inside->timer->blocked = false;
    }
    if (inside != NULL && inside->timer == timer) {
        REQUIRE(error == -EDEADLK, "a callback's wait for itself returned %d", error);
    } else if (error == 0) {
        expect_gone(timer);
    } else {
        REQUIRE(error == -ETIMEDOUT && now - began >= timeout, "cancel_wait returned %d", error);
    }
    return prevented;
}

static void stop(tick_ns timeout, const struct inside *inside) {
    run.stopping = true;
    struct event *event = history_begin((struct event){.kind = EVENT_STOP, .timers = ALL_TIMERS});
    const int error = tick_service_stop(run.service, timeout);
    history_end(event, error);
    REQUIRE(inside != NULL ? error == -EDEADLK
                           : error == 0 || (error == -ETIMEDOUT && timeout != TICK_NEVER),
            "stop returned %d", error);
    for (int i = 0; i < run.count && error == 0; i++) {
        if (run.timers[i].accepted) {
            expect_gone(&run.timers[i]);
        }
    }
}

static int64_t call(struct timer *timer, const struct line *line, const struct inside *inside,
                    struct event *event) {
    switch (event->kind) {
    case EVENT_CANCEL:
        return tick_cancel(run.service, timer->handle);
    case EVENT_CANCEL_WAIT:
        return cancel_wait(timer, line->timeout, inside);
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
        races_acquire(&timer->started); /* As passing the handle would. */
    }
    const int calls_before = timer->calls_ended;
    timer->calls_begun++;
    timer->undisturbed = false;
    struct event *event = history_begin((struct event){
        kind, timer->bit, line->spec.when, .period = line->spec.period, .flags = line->conditions,
        .by_own_callback = inside != NULL && inside->timer == timer});
    history_end(event, call(timer, line, inside, event));
    timer->calls_ended++;
    if (kind == EVENT_RESET && event->result == 0) {
        note_arming(timer, event, calls_before);
    }
    if (kind == EVENT_CANCEL &&
        (event->result || run.script->scenario->mistake == FREES_AFTER_CANCEL)) {
        data_free(timer);
    }
}

static void check_next_deadline(void) {
    uint32_t armed_before = 0;
    for (const struct timer *timer = run.timers; timer < run.timers + run.count; timer++) {
        armed_before |= timer->undisturbed && timer->calls_begun == 0 ? timer->bit : 0;
    }
    const tick_ns next = tick_next_deadline(run.service);
    const tick_ns answered_at = tick_now(run.service);
    for (const struct timer *timer = run.timers; timer < run.timers + run.count; timer++) {
        REQUIRE(!(armed_before & timer->bit) || !timer->undisturbed ||
                    timer->deadline <= answered_at || next <= timer->deadline,
                "the next deadline is later than that of timer %#x", timer->bit);
    }
}

static void hosts_handler(int number) {
    (void)number;
}

/* Once the host has a handler it keeps it. */
static void take_signal(bool handle) {
    if (!run.signal_is_hosts) {
        run.signal_is_hosts = handle;
        signals_set_hosts_action(handle ? hosts_handler : SIG_DFL);
    }
}

static void act(const struct line *line, const struct inside *inside) {
    static const struct {
        uint32_t actions;
        enum event_kind kind;
    } changes[] = {{CANCEL | REPLACE, EVENT_CANCEL}, {CANCEL_WAIT, EVENT_CANCEL_WAIT},
                   {DISARM, EVENT_DISARM},           {RESET | RESET_IF, EVENT_RESET},
                   {SET_PERIOD, EVENT_SET_PERIOD},   {IS_PENDING, EVENT_IS_PENDING},
                   {IS_CURRENT, EVENT_IS_CURRENT}};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (line->action & changes[i].actions) {
            change(changes[i].kind, line, inside);
        }
    }
    if (line->action & (START | REPLACE)) {
        start(line);
    } else if (line->action == STOP) {
        stop(line->timeout, inside);
    } else if (line->action == TAKE_SIGNAL) {
        take_signal(line->variant);
    } else if (line->action == NEXT_DEADLINE) {
        check_next_deadline();
    } else if (line->action == BLOCK && inside != NULL &&
               !(inside->timer->spec.flags & TICK_DIRECT)) {
        inside->timer->blocked = true;
        sleep_until(now + BEAT);
        inside->timer->blocked = false;
    }
}

void timers_act(const struct line *line) {
    act(line, NULL);
}

/* ---- The run as a whole ---- */

void timers_await_firing(void) {
    while (run.firings == 0) {
        block(&run.fired, TICK_NEVER);
    }
    races_acquire(&run.fired);
}

void timers_await_next_firing(tick_ns limit) {
    block(&run.fired, limit);
}

uint32_t timers_unhindered(void) {
    uint32_t unhindered = ALL_TIMERS;
    int idle_threads = host_capacity();
    for (const struct timer *timer = run.timers; timer < run.timers + run.count; timer++) {
        idle_threads -= timer->blocked;
        if (idle_threads == 0 || (timer->blocked && (timer->spec.flags & TICK_DIRECT))) {
            return 0;
        }
        if (run.lane_is_busy[timer->spec.lane]) {
            unhindered &= ~timer->bit;
        }
    }
    return unhindered;
}

void timers_check_stats(void) {
    uint64_t accepted = 0;
    uint64_t pending = 0;
    for (int i = 0; i < run.count; i++) {
        accepted += run.timers[i].accepted;
        pending += tick_is_pending(run.service, run.timers[i].handle, NULL);
    }
    tick_stats stats;
    REQUIRE(tick_get_stats(run.service, &stats) == 0 && stats.scheduled == accepted &&
                stats.fired == (uint64_t)run.firings && stats.pending == pending &&
                stats.running == 0 && stats.backlog == 0,
            "the figures are wrong at rest");
}

void timers_destroy_service(void) {
    run.stopping = true;
    struct event *event = history_begin((struct event){.kind = EVENT_STOP, .timers = ALL_TIMERS});
    const int error = tick_service_destroy(run.service);
    history_end(event, error);
    REQUIRE(error == 0, "destroy returned %d", error);
    for (int i = 0; i < run.count; i++) {
        if (run.timers[i].accepted || run.timers[i].firings > 0) {
            expect_gone(&run.timers[i]);
        }
    }
    for (int lane = 0; lane < LANES; lane++) {
        heap_free(run.lanes[lane], sizeof(int));
    }
}

void timers_check(void) {
    for (int i = 0; i < run.count; i++) {
        history_check(i);
    }
}
