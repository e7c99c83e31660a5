/* Timers that record and check what happens to them. */
#include "tests/support/probe.h"

enum kind { KIND_RELEASE, KIND_OPTIONS, KIND_PLAIN, KINDS };

static enum kind kind;
static atomic_bool kind_matters[KINDS], releases_needed;

void probes_of_every_kind(void (*body)(void)) {
    static const char *const names[KINDS] = {"probes with a release", "probes with options",
                                             "plain probes"};
    kind_matters[KIND_OPTIONS] = kind_matters[KIND_PLAIN] = releases_needed = false;
    kind_matters[KIND_RELEASE] = true;
    for (kind = 0; kind < KINDS; kind++) {
        if (kind_matters[kind] && !(kind == KIND_PLAIN && releases_needed)) {
            test_variant(names[kind]);
            body();
        }
    }
    kind = KIND_RELEASE;
}

void probes_need_releases(void) {
    releases_needed = true;
}

static int next_order(void) {
    static atomic_int order;
    return atomic_fetch_add_explicit(&order, 1, memory_order_relaxed);
}

static void probe_fire(void *arg, const tick_event *event) {
    struct probe *probe = arg;
    const int run = probe->finished;
    struct firing unrecorded;
    struct firing *firing = run < PROBE_HISTORY ? &probe->firings[run] : &unrecorded;
    *firing = (struct firing){
        .deadline = event->deadline,
        .now = (probe->on_wall_clock ? tick_wall_now : tick_now)(event->service),
        .missed = event->missed,
        .thread = thread_number(),
        .order = next_order(),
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
    probe->release_order = next_order();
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
    const bool may_be_plain = probe->script.on_release == NULL;
    const bool lacks_options =
        !(spec.period || spec.jitter || spec.leeway || spec.lane || (spec.flags & TICK_POSTED));
    kind_matters[KIND_PLAIN] |= may_be_plain;
    kind_matters[KIND_OPTIONS] |= lacks_options;
    probe->service = service;
    probe->has_release = kind != KIND_PLAIN || !may_be_plain;
    probe->on_wall_clock = spec.flags & TICK_WALL_CLOCK;
    spec.leeway += kind == KIND_OPTIONS && lacks_options;
    spec.callback = probe_fire;
    spec.release = probe->has_release ? probe_release : NULL;
    spec.arg = probe;
    CHECK_OK(tick_schedule(service, &spec, &probe->timer));
    return probe;
}

struct probe *probe_group(tick_service *service, const struct probe *parent) {
    struct probe *probe = NEW(struct probe, 1);
    probe->service = service;
    probe->has_release = true;
    CHECK_OK(tick_group(service, parent ? parent->timer : (tick_timer){0}, probe_release, probe,
                        &probe->timer));
    return probe;
}

/* The cancel comes last: it finds the timer ended, and only tells whether it is still running. */
bool probe_ended(const struct probe *probe) {
    if (probe->has_release) {
        return probe->released != 0;
    }
    return tick_inspect(probe->service, probe->timer, &(tick_info){0}) == -ENOENT &&
           probe->started == probe->finished &&
           tick_cancel_wait(probe->service, probe->timer, 0, NULL) == 0;
}

void probe_check_ended(const struct probe *probe, tick_end why, int firings, const char *file,
                       int line) {
    test_check(probe_ended(probe), "the probe has not ended", file, line);
    if (probe->has_release) {
        test_check_range(probe->released, 1, NULL, "the count of releases", file, line);
        test_check_range(probe->why, why, NULL, "the reason", file, line);
    }
    test_check_range(probe->started, firings, NULL, "the count of firings", file, line);
}

const struct probe *fire_one(tick_service *service, tick_ns delay) {
    const struct probe *probe = START(service, .when = delay);
    AWAIT(probe_ended(probe));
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

void count_end(void *arg, tick_end why) {
    (void)why;
    ++*(atomic_int *)arg;
}

void never_ends(void *arg, tick_end why) {
    (void)arg;
    (void)why;
    test_fail("a timer was released that must not be", __FILE__, __LINE__);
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
