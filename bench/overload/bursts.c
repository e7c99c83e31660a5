/* Whether a great many timers hold up the others, and whether the statistics admit it. */
#include "bench/overload/overload.h"

#define FAR_DELAY (30 * SECOND)
#define NEAR_DELAY (5 * MS)
#define JUST_BEFORE (1 * MS)

/* At full size: 5M far timers and 10,000 near; 50,000 punctual ones and a burst of 100,000. */
enum { FAR_FACTOR = 5, NEAR_SHARE = 100, PUNCTUAL_SHARE = 20, BURST_SHARE = 10 };
enum { BUCKETS = sizeof((tick_stats){0}.lateness_buckets) / sizeof(uint64_t) };

void step_lanes(const struct run *run) {
    struct population burst = {.service = service_watched((tick_config){0}),
                               .spec = {.callback = fire_quickly, .lane = 1},
                               .count = run->timers};
    sleep_until(population_arm_soon(run, &burst));
    group_check(run, GROUP_MAIN, 0, (int64_t)burst.count);
    pause_end(run);
}

/* One thread is the whole host, so it does not poll while it resets, and the heartbeat starts after
 * that. A last timer, due just after the old deadline, shows when the service has got past it. */
void step_dead(const struct run *run) {
    tick_service *service = service_create((tick_config){.driver = TICK_DRIVER_POLL});
    struct population moved = {.service = service,
                               .spec.callback = fire_quickly,
                               .count = run->timers,
                               .handles = allocate_zeroed(run->timers, sizeof(tick_timer))};
    const int64_t deadline = population_arm_soon(run, &moved);
    poll_until(service, deadline - JUST_BEFORE);
    int64_t too_late = 0; /* Some may have fired, if the last poll was held up. */
    for (size_t i = 0; i < moved.count; i++) {
        too_late += tick_reset(service, moved.handles[i], FAR_DELAY) != 0;
    }
    pause_begin(service);
    must(tick_at(service, deadline + 1, fire_quickly, group_arg(GROUP_PROBES), NULL) == 0,
         "tick_at");
    do {
        poll_until(service, clock_now() + run->phase);
    } while (group_fired(GROUP_PROBES) == 0);
    pause_end(run);
    RECORD(run, "count", too_late, group_fired(GROUP_MAIN));
}

/* The heartbeat starts last: until then, nothing should give the service cause to wake. */
void step_near(const struct run *run) {
    tick_service *service = service_start((tick_config){0});
    population_arm(&(struct population){.service = service,
                                        .spec = {.callback = fire_quickly, .when = FAR_DELAY},
                                        .spread = FAR_DELAY,
                                        .count = run->timers * FAR_FACTOR});
    sleep_for(run->phase);
    const size_t count = run->timers / NEAR_SHARE;
    struct probe *probes = probes_create(count, GROUP_PROBES);
    pause_begin(service);
    const int64_t began = clock_now();
    for (size_t i = 0; i < count; i++) {
        probes[i].deadline = clock_now() + NEAR_DELAY;
        must(tick_at(service, probes[i].deadline, fire_quickly, &probes[i], NULL) == 0, "tick_at");
    }
    group_check(run, GROUP_PROBES, 0, (int64_t)count);
    pause_end(run);
    probes_record(run, "probes", probes, count, began);
}

/* The lateness that callbacks saw, in the buckets of tick_stats. */
static _Atomic int64_t seen[BUCKETS];

static void note_lateness(void *arg, const tick_event *event) {
    const int64_t late = clock_now() - event->deadline;
    int bucket = 0;
    while (bucket < BUCKETS - 1 && late >= US << bucket) {
        bucket++;
    }
    seen[bucket]++;
    fire_slowly(arg, event);
}

void step_histogram(const struct run *run) {
    tick_service *service = service_watched((tick_config){0});
    struct population punctual = {.service = service,
                                  .spec.callback = note_lateness,
                                  .spread = probing_time(run),
                                  .count = run->timers / PUNCTUAL_SHARE};
    struct population burst = {
        .service = service,
        .spec = {.callback = note_lateness, .flags = TICK_ABSOLUTE},
        .count = run->timers / BURST_SHARE,
    };
    burst.spec.when = population_arm_soon(run, &punctual) + punctual.spread;
    population_arm(&burst);
    sleep_until(burst.spec.when);
    group_check(run, GROUP_MAIN, 0, (int64_t)(punctual.count + burst.count));
    pause_end(run);
    sleep_for(SETTLING_TIME);

    const tick_stats stats = stats_of(service);
    int64_t buckets[2 * BUCKETS];
    for (int i = 0; i < BUCKETS; i++) {
        buckets[2 * i] = seen[i];
        buckets[2 * i + 1] = (int64_t)stats.lateness_buckets[i];
    }
    record_list(run, "buckets", buckets, 2 * BUCKETS);
    RECORD(run, "fired", (int64_t)stats.fired);
}
