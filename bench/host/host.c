/* Creates services, polls them, and fills them with timers. */
#include "bench/host/host.h"

#include <poll.h>

#include "bench/peers/peer.h"

enum { POLL_LIMIT = 64, REHEARSAL_SHARE = 16, REHEARSAL_MARGIN = 2 };

static _Atomic int64_t longest_poll; /* Written by the thread that polls. */

tick_service *service_create(tick_config config) {
    tick_service *service;
    must(tick_service_create(&config, &service) == 0, "tick_service_create");
    return service;
}

void poll_once(tick_service *service) {
    const int64_t began = clock_now();
    must(tick_poll(service, POLL_LIMIT) >= 0, "tick_poll");
    const int64_t elapsed = clock_now() - began;
    if (elapsed > longest_poll) {
        longest_poll = elapsed;
    }
}

void poll_until(tick_service *service, int64_t deadline) {
    struct pollfd descriptor = {.fd = tick_fd(service), .events = POLLIN};
    for (int64_t delay; (delay = delay_until(deadline)) > 0;) {
        const struct timespec timeout = timespec_of(delay);
        if (ppoll(&descriptor, 1, &timeout, NULL) > 0) {
            poll_once(service);
        }
    }
}

int64_t poll_longest(void) {
    return longest_poll;
}

tick_stats stats_of(const tick_service *service) {
    tick_stats stats;
    must(tick_get_stats(service, &stats) == 0, "tick_get_stats");
    return stats;
}

void fire_quickly(void *arg, const tick_event *event) {
    (void)event;
    timer_fired(arg);
}

void fire_slowly(void *arg, const tick_event *event) {
    for (const int64_t end = clock_now() + CALLBACK_TIME; clock_now() < end;) {
    }
    fire_quickly(arg, event);
}

void population_arm(const struct population *population) {
    tick_spec spec = population->spec;
    uint64_t random = population->count;
    for (size_t i = 0; i < population->count; i++) {
        spec.when = population->spec.when + random_in(&random, 0, population->spread);
        spec.lane = population->spec.lane ? i + 1 : 0;
        tick_timer *handle = population->handles ? &population->handles[i] : NULL;
        must(tick_schedule(population->service, &spec, handle) == 0, "tick_schedule");
    }
}

/* Predicts how long arming will take, on a service of its own so as to leave nothing behind. */
static int64_t rehearse(const struct population *population) {
    struct population sample = *population;
    sample.service = service_create((tick_config){0});
    sample.spec.when = clock_now() + STANDING_DELAY_MIN;
    sample.count /= REHEARSAL_SHARE;
    const int64_t began = clock_now();
    population_arm(&sample);
    const int64_t elapsed = clock_now() - began;
    must(tick_service_destroy(sample.service) == 0, "tick_service_destroy");
    return elapsed * REHEARSAL_SHARE;
}

int64_t population_arm_soon(const struct run *run, struct population *population) {
    population->spec.flags |= TICK_ABSOLUTE;
    const int64_t lead = REHEARSAL_MARGIN * rehearse(population) + run->phase;
    population->spec.when = clock_now() + lead;
    population_arm(population);
    RECORD(run, "quiet", population->spec.when - clock_now());
    return population->spec.when;
}

struct population population_far(tick_service *service, size_t count) {
    return (struct population){
        .service = service,
        .spec = {.callback = fire_quickly, .when = STANDING_DELAY_MIN},
        .spread = STANDING_DELAY_MAX - STANDING_DELAY_MIN,
        .count = count,
    };
}
