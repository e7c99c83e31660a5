/* Hands plain data over in each way that the contract allows, with nothing else to order the
 * accesses. ThreadSanitizer must be silent. An argument picks one case. */
#include <pthread.h>
#include <string.h>

#include "tests/tools/support.h"

enum { WORKERS = 4, MANY = 200, BURST = 30000, SERVICES = 20 };

static tick_service *service;
static _Atomic uint64_t shared_id;
static atomic_int steps;
static long data, cells[BURST];

static void touch(void *arg, const tick_event *event) {
    (void)event;
    ++*(long *)arg;
    count_up(&steps);
}

static void touch_in_release(void *arg, tick_end why) {
    (void)why;
    touch(arg, NULL);
}

static void nothing(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
}

static tick_timer shared_timer(void) {
    return (tick_timer){atomic_load_explicit(&shared_id, memory_order_relaxed)};
}

static void share(tick_timer timer) {
    atomic_store_explicit(&shared_id, timer.id, memory_order_relaxed);
}

static pthread_t spawn(void *(*body)(void *arg), void *arg) {
    pthread_t thread = 0;
    REQUIRE(pthread_create(&thread, NULL, body, arg) == 0);
    return thread;
}

static void await_rest(void) {
    for (tick_stats stats; tick_get_stats(service, &stats) == 0 && stats.running > 0;) {
        usleep(100);
    }
}

/* ---- To a callback ---- */

static void arm_to_callback(void) {
    const uint64_t flags[] = {0, TICK_DIRECT, TICK_URGENT, TICK_POSTED, TICK_WALL_CLOCK};
    for (int i = 0; i < MANY; i++) {
        cells[i] = 1;
        schedule(service, (tick_spec){touch, &cells[i], .flags = flags[i % COUNT_OF(flags)]});
    }
    await_count(&steps, MANY);
}

static void reset_to_callback(void) {
    const tick_timer timer = schedule(service, (tick_spec){touch, &data, .when = HOUR});
    data = 1;
    REQUIRE(tick_reset(service, timer, 0) == 0);
    await_count(&steps, 1);
}

static void run_to_next_run(void) {
    schedule(service, (tick_spec){touch, &data, .period = TICK_US(200)});
    await_count(&steps, MANY);
}

static void touch_and_exit(void *arg, const tick_event *event) {
    touch(arg, event);
    pthread_exit(NULL);
}

static void lane_to_lane(void) {
    for (int i = 0; i < MANY; i++) {
        schedule(service, (tick_spec){i % 50 == 0 ? touch_and_exit : touch, &data, touch_in_release,
                                      .lane = 7, .flags = i % 2 ? TICK_POSTED : TICK_URGENT});
        await_count(&steps, 2 * (i + 1));
    }
}

/* ---- From a thread that has armed a timer, and is not joined until afterwards ---- */

static void *arm_and_share(void *spec) {
    data = 1;
    share(schedule(service, *(const tick_spec *)spec));
    count_up(&steps);
    return NULL;
}

static void after_arming(tick_spec spec, void (*take)(void)) {
    const pthread_t armer = spawn(arm_and_share, &spec);
    await_count(&steps, 1);
    take();
    data++;
    pthread_join(armer, NULL);
}

static void cancel_shared(void) {
    REQUIRE(tick_cancel(service, shared_timer()));
}

static void arm_to_true_cancel(void) {
    after_arming((tick_spec){touch, &data, .when = HOUR}, cancel_shared);
}

static void wait_for_shared(void) {
    REQUIRE(tick_cancel_wait(service, shared_timer(), TICK_NEVER, NULL) == 0);
}

static void disarmed_start_to_release(void) {
    after_arming((tick_spec){touch, &data, touch_in_release, .flags = TICK_DISARMED},
                 wait_for_shared);
}

static bool touch_in_visit(void *context, const tick_info *info) {
    (void)context;
    touch(info->spec.arg, NULL);
    return true;
}

static void visit_all(void) {
    REQUIRE(tick_for_each(service, touch_in_visit, NULL) == 0 && data == 2);
}

static void arm_to_for_each(void) {
    after_arming((tick_spec){touch, &data, .when = HOUR}, visit_all);
}

static tick_timer group;

static void cancel_group(void) {
    tick_cancel(service, group);
}

static void arm_to_group_release(void) {
    REQUIRE(tick_group(service, (tick_timer){0}, touch_in_release, &data, &group) == 0);
    after_arming((tick_spec){touch, &data, .when = HOUR, .parent = group}, cancel_group);
}

/* ---- From a callback ---- */

static void run_to_true_cancel(void) {
    share(schedule(service, (tick_spec){touch, &data, .period = HOUR}));
    await_count(&steps, 1);
    await_rest();
    cancel_shared();
    data++;
}

static void run_to_release(void) {
    share(schedule(service, (tick_spec){touch, &data, touch_in_release, .period = HOUR}));
    await_count(&steps, 1);
    await_rest();
    cancel_shared();
}

static void ended_timer_to_cancel_wait(void) {
    share(schedule(service, (tick_spec){touch, &data, .when = 0}));
    await_count(&steps, 1);
    await_rest();
    wait_for_shared();
    data++;
}

static void run_until_cancelled(void *arg, const tick_event *event) {
    (void)arg;
    count_up(&steps);
    while (tick_is_current(event)) {
        usleep(100);
    }
}

/* The release runs on the worker, after the caller's write and before its next. */
static void around_release(tick_timer parent, void (*end_and_wait)(void)) {
    share(schedule(service, (tick_spec){run_until_cancelled, &data, touch_in_release,
                                        .flags = TICK_REUSABLE, .parent = parent}));
    await_count(&steps, 1);
    data++;
    end_and_wait();
    REQUIRE(data++ == 2);
}

static void release_within_cancel_wait(void) {
    around_release((tick_timer){0}, wait_for_shared);
}

static void wait_for_group(void) {
    REQUIRE(tick_cancel_wait(service, group, TICK_NEVER, NULL) == 0);
}

static void release_within_group_cancel_wait(void) {
    REQUIRE(tick_group(service, (tick_timer){0}, NULL, NULL, &group) == 0);
    around_release(group, wait_for_group);
}

static void stop(void) {
    REQUIRE(tick_service_stop(service, TICK_NEVER) == 0);
}

static void release_within_stop(void) {
    around_release((tick_timer){0}, stop);
}

static void touch_cells(void *arg, tick_end why) {
    (void)arg;
    (void)why;
    for (int i = 0; i < MANY; i++) {
        REQUIRE(cells[i]++ > 0);
    }
}

static void descendants_to_group_release(void) {
    tick_timer inner;
    REQUIRE(tick_group(service, (tick_timer){0}, touch_cells, NULL, &group) == 0);
    REQUIRE(tick_group(service, group, NULL, NULL, &inner) == 0);
    for (int i = 0; i < MANY; i++) {
        schedule(service, (tick_spec){touch, &cells[i], touch_in_release, .parent = inner});
    }
    await_count(&steps, 2 * MANY);
    wait_for_group();
}

static void run_to_drain(void) {
    schedule(service, (tick_spec){touch, &data, touch_in_release, .when = TICK_MS(1)});
    REQUIRE(tick_service_drain(service, TICK_NEVER, TICK_NEVER) == 0);
    REQUIRE(data++ == 2);
}

/* ---- Other drivers and pools ---- */

static void recreate(tick_config config) {
    REQUIRE(tick_service_destroy(service) == 0);
    service = create(config);
}

static void through_advance(void) {
    recreate((tick_config){.driver = TICK_DRIVER_MANUAL, .workers = WORKERS});
    for (int i = 1; i <= MANY; i++) {
        schedule(service, (tick_spec){touch, &data, .when = i});
    }
    data = 1;
    REQUIRE(tick_advance(service, MANY) == MANY && data++ == MANY + 1);
}

static void *poll_in_turn(void *first) {
    for (int turn = (int)(intptr_t)first; turn < MANY; turn += 2) {
        await_count(&steps, turn);
        while (tick_poll(service, 1) != 1) {
        }
    }
    return NULL;
}

static void poll_to_poll(void) {
    recreate((tick_config){.driver = TICK_DRIVER_POLL});
    for (int i = 0; i < MANY; i++) {
        schedule(service, (tick_spec){touch, &data, .when = 0});
    }
    const pthread_t other = spawn(poll_in_turn, (void *)1);
    poll_in_turn(NULL);
    pthread_join(other, NULL);
}

/* A pool of the host's, with a thread for each job. A job's thread may submit the next job of its
 * lane, so each call writes a cell of its own. */
static void (*run_job)(void *job);
static atomic_int submitted;

static void *job_main(void *job) {
    run_job(job);
    return NULL;
}

static void submit(void *context, void (*run)(void *job), void *job) {
    (void)context;
    if (run_job == NULL) {
        run_job = run;
    }
    pthread_detach(spawn(job_main, job));
    cells[atomic_fetch_add_explicit(&submitted, 1, memory_order_relaxed)] = 1;
}

static void require_all_seen(void) {
    REQUIRE(data++ == SERVICES);
    for (int i = 0; i < SERVICES; i++) {
        REQUIRE(cells[i]++ == 1);
    }
}

static void run_on_hosts_pool(void) {
    submitted = 0;
    recreate((tick_config){.executor = {.submit = submit}});
    for (int i = 0; i < SERVICES; i++) {
        schedule(service, (tick_spec){touch, &data, .lane = 1});
        await_count(&steps, i + 1);
    }
}

static void hosts_pool_to_stop(void) {
    run_on_hosts_pool();
    stop();
    require_all_seen();
}

static void hosts_pool_to_destroy(void) {
    run_on_hosts_pool();
    recreate((tick_config){0});
    require_all_seen();
}

/* ---- The library's own memory ---- */

static void *arm_share_of_burst(void *first) {
    for (intptr_t i = (intptr_t)first; i < BURST; i += WORKERS) {
        schedule(service, (tick_spec){touch, &cells[i], .when = TICK_MS(i % 97)});
        tick_cancel(service, schedule(service, (tick_spec){nothing, .when = HOUR + i}));
    }
    return NULL;
}

static void burst_from_threads(void) {
    pthread_t threads[WORKERS];
    for (intptr_t i = 0; i < WORKERS; i++) {
        threads[i] = spawn(arm_share_of_burst, (void *)i);
    }
    await_count(&steps, BURST);
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(threads[i], NULL);
    }
}

static void *keep_services(void *unused) {
    tick_service *services[SERVICES];
    for (int i = 0; i < SERVICES; i++) {
        services[i] = create((tick_config){.driver = TICK_DRIVER_MANUAL});
        schedule(services[i], (tick_spec){nothing, .when = HOUR});
    }
    count_up(&steps);
    await_count(&steps, 2);
    for (int i = 0; i < SERVICES; i++) {
        tick_service_destroy(services[i]);
    }
    return unused;
}

static void services_from_threads(void) {
    const pthread_t other = spawn(keep_services, NULL);
    await_count(&steps, 1);
    keep_services(NULL);
    pthread_join(other, NULL);
}

#define CASE(run)                                                                                  \
    { #run, run }

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(arm_to_callback),
    CASE(reset_to_callback),
    CASE(run_to_next_run),
    CASE(lane_to_lane),
    CASE(arm_to_true_cancel),
    CASE(disarmed_start_to_release),
    CASE(arm_to_for_each),
    CASE(arm_to_group_release),
    CASE(run_to_true_cancel),
    CASE(run_to_release),
    CASE(ended_timer_to_cancel_wait),
    CASE(release_within_cancel_wait),
    CASE(release_within_group_cancel_wait),
    CASE(release_within_stop),
    CASE(descendants_to_group_release),
    CASE(run_to_drain),
    CASE(through_advance),
    CASE(poll_to_poll),
    CASE(hosts_pool_to_stop),
    CASE(hosts_pool_to_destroy),
    CASE(burst_from_threads),
    CASE(services_from_threads),
};

int main(int argc, char **argv) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (argc == 1 || strcmp(argv[1], cases[i].name) == 0) {
            fprintf(stderr, "%s\n", cases[i].name);
            steps = 0;
            data = 0;
            memset(cells, 0, sizeof cells);
            service = create((tick_config){.workers = WORKERS});
            cases[i].run();
            REQUIRE(tick_service_destroy(service) == 0);
        }
    }
    return 0;
}
