/* Whether threads cost anything once they have gone, or while they wait. */
#include <sys/resource.h>

#include "bench/overload/overload.h"

#define CALLBACK_INTERVAL (1 * MS)
#define GATHERING_TIME (200 * MS) /* For two thousand threads to pass a barrier. */
enum { PAST_THREADS = 2000, WAITERS = 1000, STACK_BYTES = 128 * 1024 };
enum { SERVICES = 9, CALLS_PER_ROUND = 100, COST_PHASE_SHARE = 4 };

static pthread_barrier_t gathered;

static void threads_start(pthread_t *threads, size_t count, void *(*body)(void *)) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    for (size_t i = 0; i < count; i++) {
        must(pthread_create(&threads[i], &small, body, (void *)i) == 0, "pthread_create");
    }
    pthread_attr_destroy(&small);
}

static void threads_join(const pthread_t *threads, size_t count) {
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}

/* The first and the ninth are timed, and a tenth has the heartbeat. */
static tick_service *first, *ninth, *tenth;

static void arm_and_cancel(tick_service *service) {
    tick_timer timer;
    must(tick_after(service, STANDING_DELAY_MIN, fire_quickly, NULL, &timer) == 0, "tick_after");
    must(tick_cancel(service, timer), "tick_cancel");
}

static void read_stats(tick_service *service) {
    stats_of(service);
}

/* Records `field`: calls, and their time, on the two services by turns. */
static void record_cost(const struct run *run, const char *field, void (*call)(tick_service *)) {
    int64_t calls = 0;
    int64_t elapsed = 0;
    while (elapsed < run->phase / COST_PHASE_SHARE) {
        const int64_t began = clock_now();
        for (int i = 0; i < CALLS_PER_ROUND; i++) {
            call(i % 2 ? ninth : first);
        }
        elapsed += clock_now() - began;
        calls += CALLS_PER_ROUND;
        poll_once(first);
        poll_once(ninth);
    }
    RECORD(run, field, calls, elapsed);
}

static void *arm_once(void *unused) {
    arm_and_cancel(first);
    arm_and_cancel(ninth);
    arm_and_cancel(tenth);
    pthread_barrier_wait(&gathered); /* So that none can take over what another left. */
    return unused;
}

void step_past_threads(const struct run *run) {
    for (int i = 0; i < SERVICES; i++) {
        ninth = service_create((tick_config){.driver = TICK_DRIVER_POLL});
        first = first ? first : ninth;
    }
    tenth = service_watched((tick_config){0});
    record_cost(run, "warm-up", arm_and_cancel);
    record_cost(run, "pair-before", arm_and_cancel);
    record_cost(run, "poll-before", poll_once);
    record_cost(run, "stats-before", read_stats);

    static pthread_t threads[PAST_THREADS];
    pthread_barrier_init(&gathered, NULL, PAST_THREADS);
    threads_start(threads, PAST_THREADS, arm_once);
    threads_join(threads, PAST_THREADS);

    record_cost(run, "pair-after", arm_and_cancel);
    record_cost(run, "poll-after", poll_once);
    record_cost(run, "stats-after", read_stats);
    pause_end(run);
}

static struct {
    tick_service *service;
    tick_timer timers[WAITERS];
    int64_t first_end; /* Written before the barrier. */
    _Atomic int64_t switches;
} waiting;

static int64_t end_of_callback(size_t index) {
    return waiting.first_end + (int64_t)index * CALLBACK_INTERVAL;
}

static void run_until_its_end(void *index, const tick_event *event) {
    (void)event;
    pthread_barrier_wait(&gathered);
    sleep_until(end_of_callback((size_t)index));
}

static int64_t own_context_switches(void) {
    struct rusage usage;
    must(getrusage(RUSAGE_THREAD, &usage) == 0, "getrusage");
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void *wait_for_callback(void *index) {
    pthread_barrier_wait(&gathered);
    const int64_t before = own_context_switches();
    must(tick_cancel_wait(waiting.service, waiting.timers[(size_t)index], TICK_NEVER, NULL) == 0,
         "tick_cancel_wait");
    waiting.switches += own_context_switches() - before;
    must(clock_now() >= end_of_callback((size_t)index), "waiting for the callback");
    return NULL;
}

void step_waiters(const struct run *run) {
    waiting.service = service_start((tick_config){.workers = WAITERS, .stack_size = STACK_BYTES});
    pthread_barrier_init(&gathered, NULL, 2 * WAITERS + 1);
    for (size_t i = 0; i < WAITERS; i++) {
        must(tick_after(waiting.service, 0, run_until_its_end, (void *)i, &waiting.timers[i]) == 0,
             "tick_after");
    }
    static pthread_t threads[WAITERS];
    threads_start(threads, WAITERS, wait_for_callback);
    waiting.first_end = clock_now() + GATHERING_TIME;
    pthread_barrier_wait(&gathered);
    sleep_until(waiting.first_end);
    pause_begin(waiting.service);
    threads_join(threads, WAITERS);
    pause_end(run);
    RECORD(run, "switches", waiting.switches, WAITERS);
}
