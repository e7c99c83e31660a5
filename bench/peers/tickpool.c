/* tickpool, in its default configuration or in a named variant of it. */
#include <string.h>
#include <tickpool.h>

#include "bench/harness/basics.h"
#include "bench/peers/peer.h"

struct peer_timer {
    tick_timer handle;
};

const size_t peer_timer_size = sizeof(struct peer_timer);

static void release_nothing(void *arg, tick_end why) {
    (void)arg;
    (void)why;
}

static const struct variant {
    const char *name;
    tick_config config;
    tick_spec spec; /* Used if it has flags or a release. */
} variants[] = {
    {.name = "default"},
    {.name = "heap", .config.queue = TICK_QUEUE_HEAP},
    {.name = "hashed", .config.queue = TICK_QUEUE_HASHED},
    {.name = "direct", .spec.flags = TICK_DIRECT},
    {.name = "spin", .config.spin = TICK_US(200)},
    {.name = "slack", .config.slack = TICK_MS(1)},
    {.name = "release", .spec.release = release_nothing},
    {.name = "options",
     .spec = {.release = release_nothing,
              .period = TICK_S(60),
              .jitter = TICK_S(1),
              .leeway = TICK_MS(1),
              .lane = 1,
              .flags = TICK_REUSABLE | TICK_CATCH_UP}},
};

static tick_service *service;
static tick_spec options;
static bool has_options;

static void on_fire(void *arg, const tick_event *event) {
    (void)event;
    timer_fired(arg);
}

void peer_start(const char *variant) {
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
        if (strcmp(variants[i].name, variant) == 0) {
            options = variants[i].spec;
            has_options = options.flags || options.release;
            must(tick_service_create(&variants[i].config, &service) == 0, "tick_service_create");
        }
    }
    must(service != NULL, "finding that variant");
}

void peer_init(struct peer_timer *timer) {
    timer->handle.id = 0;
}

/* Not inlined, so that plain timers need no room for a spec on the stack. */
static __attribute__((noinline)) int schedule(struct peer_timer *timer, tick_ns when,
                                              tick_ns jitter, uint64_t flags, void *arg) {
    tick_spec spec = options;
    spec.callback = on_fire;
    spec.arg = arg;
    spec.when = when;
    spec.jitter += jitter;
    spec.flags |= flags;
    spec.lane *= (uintptr_t)timer; /* A lane for each timer, as for each connection. */
    return tick_schedule(service, &spec, &timer->handle);
}

void peer_after(struct peer_timer *timer, int64_t delay, void *arg) {
    const int error = has_options ? schedule(timer, delay, 0, 0, arg)
                                  : tick_after(service, delay, on_fire, arg, &timer->handle);
    must(error == 0, "tick_after");
}

void peer_at(struct peer_timer *timer, int64_t deadline, void *arg) {
    const int error = has_options ? schedule(timer, deadline, 0, TICK_ABSOLUTE, arg)
                                  : tick_at(service, deadline, on_fire, arg, &timer->handle);
    must(error == 0, "tick_at");
}

void peer_at_jittered(struct peer_timer *timer, int64_t deadline, int64_t jitter, void *arg) {
    must(schedule(timer, deadline, jitter, TICK_ABSOLUTE, arg) == 0, "tick_schedule");
}

static void on_repeat(void *unused, const tick_event *event) {
    (void)unused;
    if (!timer_repeated(event->deadline)) {
        tick_cancel(service, event->timer);
    }
}

void peer_every(struct peer_timer *timer, int64_t period) {
    tick_spec spec = options;
    spec.callback = on_repeat;
    spec.when = spec.period = period;
    must(tick_schedule(service, &spec, &timer->handle) == 0, "tick_schedule");
}

void peer_reset(struct peer_timer *timer, int64_t delay, void *arg) {
    (void)arg;
    must(tick_reset(service, timer->handle, delay) == 0, "tick_reset");
}

void peer_cancel(struct peer_timer *timer) {
    tick_cancel(service, timer->handle);
}
