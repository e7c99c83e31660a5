/* Timers that record and check what happens to them. */
#include "tests/support/probe.h"

static void probe_fire(void *arg, const tick_event *event) {
    static atomic_int order;
    struct probe *probe = arg;
    const int run = probe->finished;
    struct firing unrecorded;
    struct firing *firing = run < PROBE_HISTORY ? &probe->firings[run] : &unrecorded;
    *firing = (struct firing){
        .deadline = event->deadline,
        .now = tick_now(event->service),
        .missed = event->missed,
        .thread = thread_number(),
        .order = atomic_fetch_add_explicit(&order, 1, memory_order_relaxed),
    };
    CHECK(event->service == probe->service);
    CHECK_EQ(event->timer.id, probe->timer.id);
    CHECK(firing->now >= event->deadline);
    CHECK_EQ(probe->released, 0);
    CHECK_EQ(probe->started++, run);
    if (probe->script.hold) {
        latch_wait(&probe->gate);
    }
    if (probe->script.on_fire) {
        probe->script.on_fire(probe);
    }
    firing->current = tick_is_current(event);
    probe->finished++;
}

static void probe_release(void *arg, tick_end why) {
    struct probe *probe = arg;
    CHECK_EQ(probe->started, probe->finished);
    probe->why = why;
    probe->release_thread = thread_number();
    CHECK_EQ(probe->released++, 0);
    if (probe->script.on_release) {
        probe->script.on_release(probe);
    }
}

struct probe *probe_start(tick_service *service, tick_spec spec) {
    struct probe *probe = NEW(struct probe, 1);
    if (spec.arg) {
        probe->script = *(const struct script *)spec.arg;
    }
    probe->service = service;
    spec.callback = probe_fire;
    spec.release = probe_release;
    spec.arg = probe;
    CHECK_OK(tick_schedule(service, &spec, &probe->timer));
    return probe;
}

const struct probe *fire_one(tick_service *service, tick_ns delay) {
    const struct probe *probe = START(service, .when = delay);
    AWAIT(probe->released);
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
    return probe;
}

tick_ns probe_deadline(const struct probe *probe) {
    tick_ns deadline = 0;
    return tick_is_pending(probe->service, probe->timer, &deadline) ? deadline : NOT_PENDING;
}

void probe_hold(struct probe *probe) {
    latch_wait(&probe->gate);
}

int probe_cancel(void *arg) {
    const struct probe *probe = arg;
    return tick_cancel(probe->service, probe->timer);
}

void probe_rearm(struct probe *probe) {
    const int result = tick_reset(probe->service, probe->timer, 0);
    CHECK(result == 0 || result == -ENOENT || result == -ECANCELED);
}

void probe_exit_thread(struct probe *probe) {
    probe->finished++;
    os_thread_exit();
}

static int advance(void *arg) {
    const struct probe *probe = arg;
    return tick_advance(probe->service, probe->advance_by);
}

void probe_enter(struct probe *probe, tick_ns duration) {
    const int before = probe->started;
    probe->script.hold = true;
    probe->advance_by = duration;
    task_start(&probe->advance, advance, probe);
    AWAIT(probe->started > before);
}

int probe_leave(struct probe *probe) {
    latch_open(&probe->gate);
    return task_join(&probe->advance);
}

void probe_check_fired(const struct probe *probe, const tick_ns *deadlines, size_t count,
                       const char *file, int line) {
    test_check_range(probe->started, (int64_t)count, NULL, "the count of firings", file, line);
    for (size_t i = 0; i < count; i++) {
        test_check_range(probe->firings[i].deadline, deadlines[i], NULL, "a deadline", file, line);
    }
}

void count_firing(void *arg, const tick_event *event) {
    CHECK(tick_now(event->service) >= event->deadline);
    ++*(atomic_int *)arg;
}

void never_fires(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
    test_fail("a timer fired that must not", __FILE__, __LINE__);
}

void never_reports(void *context, tick_timer timer, tick_callback callback, tick_ns elapsed) {
    (void)timer;
    (void)callback;
    (void)elapsed;
    (void)context;
    test_fail("the watchdog made a report that it must not", __FILE__, __LINE__);
}

void do_nothing(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
}

tick_timer *start_many(tick_service *service, int count, tick_spec spec, tick_ns step) {
    tick_timer *timers = NEW(tick_timer, (size_t)count);
    for (int i = 0; i < count; i++, spec.when += step) {
        CHECK_OK(tick_schedule(service, &spec, &timers[i]));
    }
    return timers;
}
