/* Whether memory stays in proportion to the live timers, and what happens when there is none. */
#include "bench/overload/overload.h"

#define MIXED_NEAR (5 * SECOND)
#define MIXED_FAR (3600 * SECOND)
#define SAMPLE_INTERVAL (10 * MS)

/* At full size: 10 s of mixed churn; 3 s to give memory back; a second of deadlines, and 7 more. */
enum { MIXED_PHASES = 50, RETURN_PHASES = 15, DUE_PHASES = 5, OVERDUE_PHASES = 35 };
enum { SPIKE_FACTOR = 10, SURVIVOR_SHARE = 500, IDLE_FACTOR = 4 };

static void arm_near_or_far(tick_service *service, uint64_t *random, tick_timer *timer) {
    const int64_t delay = random_in(random, 0, 2) ? MIXED_NEAR : MIXED_FAR;
    must(tick_after(service, delay, fire_quickly, group_arg(GROUP_MAIN), timer) == 0, "tick_after");
}

static void churn_mixed(struct hand *hand) {
    tick_service *service = hand->crew->job;
    tick_timer ring[BATCH];
    uint64_t random = hand->seed;
    for (int i = 0; i < BATCH; i++) {
        arm_near_or_far(service, &random, &ring[i]);
    }
    hand_ready(hand);
    do {
        for (int i = 0; i < BATCH; i++) {
            tick_cancel(service, ring[i]);
            arm_near_or_far(service, &random, &ring[i]);
        }
    } while (hand_next(hand));
}

void step_mixed(const struct run *run) {
    tick_service *service = service_watched((tick_config){0});
    struct crew crew = {.run = run, .work = churn_mixed, .job = service};
    const int64_t before = resident_bytes();
    const int64_t began = clock_now();
    int64_t peak = before;
    crew_start(&crew);
    while (clock_now() - began < MIXED_PHASES * run->phase) {
        sleep_for(SAMPLE_INTERVAL);
        const int64_t resident = resident_bytes();
        peak = resident > peak ? resident : peak;
    }
    const int64_t done = crew_stop(&crew);
    RECORD(run, "rate", done, clock_now() - began);
    pause_end(run);
    RECORD(run, "peak", peak - before);
    RECORD(run, "live", (int64_t)run->threads * BATCH, (int64_t)stats_of(service).live);
}

/* Arms `count` far timers, and returns their handles. */
static tick_timer *spike_arm(tick_service *service, size_t count) {
    struct population spike = population_far(service, count);
    spike.handles = allocate_zeroed(count, sizeof *spike.handles);
    population_arm(&spike);
    return spike.handles;
}

static void record_held(const struct run *run, const tick_service *service, size_t survivors) {
    const int64_t held = resident_bytes() - run->resident_at_start;
    pause_end(run);
    RECORD(run, "held", held);
    RECORD(run, "live", (int64_t)survivors, (int64_t)stats_of(service).live);
}

void step_spike(const struct run *run) {
    const size_t survivors = run->timers * SPIKE_FACTOR / SURVIVOR_SHARE;
    tick_service *service = service_watched((tick_config){0});
    tick_timer *handles = spike_arm(service, survivors * SURVIVOR_SHARE);
    for (size_t i = 0; i < survivors * SURVIVOR_SHARE; i++) {
        must(i % SURVIVOR_SHARE == 0 || tick_cancel(service, handles[i]), "tick_cancel");
    }
    free(handles);
    sleep_for(RETURN_PHASES * run->phase);
    record_held(run, service, survivors);
}

/* Has no heartbeat, which would make the host poll. */
void step_idle_polled(const struct run *run) {
    const size_t count = run->timers * IDLE_FACTOR;
    tick_service *service = service_create((tick_config){.driver = TICK_DRIVER_POLL});
    pause_begin(NULL);
    tick_timer *handles = spike_arm(service, count);
    poll_until(service, clock_now() + run->phase);
    const int64_t handle_bytes = (int64_t)(count * sizeof *handles);
    RECORD(run, "peak", resident_bytes() - run->resident_at_start - handle_bytes);
    for (size_t i = 0; i < count; i++) {
        must(tick_cancel(service, handles[i]), "tick_cancel");
    }
    free(handles);
    poll_until(service, clock_now() + RETURN_PHASES * run->phase);
    record_held(run, service, 0);
}

static _Atomic bool refusing;

static void *allocate_unless_refusing(void *context, size_t size, size_t alignment) {
    (void)context;
    return refusing ? NULL : aligned_alloc(alignment, size);
}

static void deallocate(void *context, void *memory, size_t size) {
    (void)context;
    (void)size;
    free(memory);
}

void step_no_memory(const struct run *run) {
    const tick_config config = {.allocator = {allocate_unless_refusing, deallocate, NULL}};
    struct population due = {.service = service_watched(config),
                             .spec.callback = fire_quickly,
                             .spread = DUE_PHASES * run->phase,
                             .count = run->timers};
    const int64_t last = population_arm_soon(run, &due) + due.spread;
    refusing = true;
    sleep_until(last);
    const int64_t limit = last + OVERDUE_PHASES * run->phase;
    const bool finished = group_await(GROUP_MAIN, (int64_t)due.count, limit) < limit;
    RECORD(run, finished ? "unfinished" : "capped", clock_now() - last);
    pause_end(run);
    if (finished) {
        group_check(run, GROUP_MAIN, 0, (int64_t)due.count);
    }
}
