/* Sustained loads that once starved other work, outran their clearing up, or held up a drain. */
#include <semaphore.h>

#include "bench/features/features.h"

enum { LOAD_PHASES = 5 }; /* How long each load lasts. */

static void spin_for(int64_t time) {
    for (const int64_t end = clock_now() + time; clock_now() < end;) {
    }
}

/* ---- Light lanes beside busy ones ---- */

#define BUSY_WORK (2 * MS)
#define LIGHT_PERIOD (20 * MS)
enum { WORKERS = 2, BUSY_LANES = 2, BUSY_TIMERS = 500, LIGHT_LANES = 98 };

/* Written by the lane's callbacks, and read once the service has stopped. */
struct light_lane {
    int64_t next_deadline;
    size_t runs;
    struct probe *probes;
};

static int64_t lanes_end;

static void work_and_rearm(void *unused, const tick_event *event) {
    (void)unused;
    spin_for(BUSY_WORK);
    const int error = tick_reset(event->service, event->timer, 0);
    must(error == 0 || error == -ECANCELED, "tick_reset");
}

static void note_light_run(void *arg, const tick_event *event) {
    struct light_lane *lane = arg;
    const int64_t now = clock_now();
    if (now < lanes_end) {
        lane->probes[lane->runs].deadline = event->deadline;
        lane->probes[lane->runs++].started = now;
        lane->next_deadline = event->deadline + (int64_t)(event->missed + 1) * LIGHT_PERIOD;
    }
}

static void start_in_lane(tick_service *pool, tick_spec spec, uint64_t lane) {
    spec.lane = lane;
    must(tick_schedule(pool, &spec, NULL) == 0, "tick_schedule");
}

void step_light_lanes(const struct run *run) {
    static struct light_lane lanes[LIGHT_LANES];
    tick_service *pool = service_create((tick_config){.workers = WORKERS});
    const size_t periods = (size_t)(LOAD_PHASES * run->phase / LIGHT_PERIOD);
    struct probe *probes = probes_create(LIGHT_LANES * periods, GROUP_PROBES);
    const int64_t began = clock_now() + LIGHT_PERIOD;
    lanes_end = began + (int64_t)periods * LIGHT_PERIOD;
    for (uint64_t i = 0; i < (uint64_t)BUSY_LANES * BUSY_TIMERS; i++) {
        start_in_lane(pool, (tick_spec){.callback = work_and_rearm}, 1 + i % BUSY_LANES);
    }
    for (size_t i = 0; i < LIGHT_LANES; i++) {
        lanes[i] = (struct light_lane){.next_deadline = began, .probes = &probes[i * periods]};
        const tick_spec spec = {.callback = note_light_run,
                                .arg = &lanes[i],
                                .when = began,
                                .period = LIGHT_PERIOD,
                                .flags = TICK_ABSOLUTE};
        start_in_lane(pool, spec, 1 + BUSY_LANES + i);
    }
    sleep_until(lanes_end);
    must(tick_service_stop(pool, TICK_NEVER) == 0, "tick_service_stop");

    size_t fewest = periods;
    for (struct light_lane *lane = lanes; lane < lanes + LIGHT_LANES; lane++) {
        fewest = lane->runs < fewest ? lane->runs : fewest;
        if (lane->next_deadline <
            lanes_end) { /* A firing that never came was this late at least. */
            lane->probes[lane->runs].deadline = lane->next_deadline;
            lane->probes[lane->runs].started = lanes_end;
        }
    }
    RECORD(run, "runs", (int64_t)periods, (int64_t)fewest);
    probes_record(run, "probes", probes, LIGHT_LANES * periods, began);
}

/* ---- A closed loop of requests, each a group ---- */

#define REQUEST_DEADLINE (1 * MS)
#define SAMPLE_INTERVAL (10 * MS)
enum { REQUESTS = 1000, CHILDREN = 10 };

static _Atomic int64_t requests_started, requests_released;
static _Atomic bool loop_ending;

static void request_start(void *lane);

static void request_expire(void *lane, const tick_event *event) {
    (void)event;
    if (!loop_ending) {
        request_start(lane);
    }
}

static void request_release(void *lane, tick_end why) {
    (void)lane;
    (void)why;
    requests_released++;
}

static void request_start(void *lane) {
    const tick_spec group = {.callback = request_expire,
                             .arg = lane,
                             .release = request_release,
                             .when = REQUEST_DEADLINE,
                             .lane = (uintptr_t)lane,
                             .flags = TICK_GROUP};
    tick_spec child = {.callback = fire_quickly, .when = STANDING_DELAY_MIN};
    requests_started++;
    must(tick_schedule(service, &group, &child.parent) == 0, "tick_schedule");
    for (int i = 0; i < CHILDREN; i++) {
        const int error = tick_schedule(service, &child, NULL);
        must(error == 0 || error == -ENOENT, "tick_schedule"); /* The group may have fired. */
    }
}

void step_closed_loop(const struct run *run) {
    const int64_t resident_before = resident_bytes();
    const int64_t began = clock_now();
    for (uintptr_t lane = 1; lane <= REQUESTS; lane++) {
        request_start((void *)lane);
    }
    int64_t peak = 0;
    int64_t unreleased_most = 0;
    while (clock_now() - began < LOAD_PHASES * run->phase) {
        sleep_for(SAMPLE_INTERVAL);
        const int64_t started = requests_started;
        const int64_t unreleased = started - requests_released;
        const int64_t growth = resident_bytes() - resident_before;
        unreleased_most = unreleased > unreleased_most ? unreleased : unreleased_most;
        peak = growth > peak ? growth : peak;
    }
    loop_ending = true;
    RECORD(run, "rate", requests_started, clock_now() - began);
    RECORD(run, "peak", peak);
    RECORD(run, "unreleased", unreleased_most);
}

/* ---- A drain beside later posts ---- */

#define POST_WORK (20 * US)
enum { OUTSTANDING = 1000 };

static sem_t room;
static _Atomic int earlier_left = OUTSTANDING;
static _Atomic int64_t earlier_ended;

static void later_post(void *unused, const tick_event *event) {
    (void)unused;
    (void)event;
    spin_for(POST_WORK);
    sem_post(&room);
}

static void earlier_post(void *unused, const tick_event *event) {
    (void)unused;
    (void)event;
    spin_for(POST_WORK);
    if (--earlier_left == 0) {
        earlier_ended = clock_now();
    }
}

static void *keep_posting(void *unused) {
    while (sem_wait(&room) == 0) {
        must(tick_post(service, 0, later_post, NULL, NULL) == 0, "tick_post");
    }
    return unused;
}

/* The time runs from the end of the posts made just before the drain. On a loaded machine the
 * drain may time out before that. */
void step_drain(const struct run *run) {
    must(sem_init(&room, 0, OUTSTANDING) == 0, "sem_init");
    thread_launch(keep_posting);
    sleep_for(SETTLING_TIME);
    for (int i = 0; i < OUTSTANDING; i++) {
        must(tick_post(service, 0, earlier_post, NULL, NULL) == 0, "tick_post");
    }
    const int error = tick_service_drain(service, tick_now(service), LOAD_PHASES * run->phase);
    const int64_t ended = earlier_ended;
    must(error == 0 || error == -ETIMEDOUT, "tick_service_drain");
    must(error != 0 || ended != 0, "draining the earlier posts");
    RECORD(run, error ? "capped" : "unfinished", ended ? clock_now() - ended : 0);
}
