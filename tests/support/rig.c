/* Services for tests, and the host threads that drive them. */
#include "tests/support/rig.h"

#define IDLE_PAUSE TICK_US(100)

tick_service *service_open(tick_config config) {
    tick_service *service = NULL;
    CHECK_OK(tick_service_create(&config, &service));
    return service;
}

void service_close(tick_service *service) {
    CHECK_OK(tick_service_destroy(service));
}

tick_stats service_stats(const tick_service *service) {
    tick_stats stats;
    CHECK_OK(tick_get_stats(service, &stats));
    return stats;
}

bool driver_exists(tick_driver driver) {
    return os_has_descriptors || (driver != TICK_DRIVER_TIMERFD && driver != TICK_DRIVER_POLL);
}

bool rig_exists(tick_driver driver, enum venue venue) {
    return driver_exists(driver) &&
           (venue != VENUE_POLLERS || driver == TICK_DRIVER_POLL || driver == TICK_DRIVER_ALARM);
}

/* The loops poll only when the service has asked for it, so a lost wake-up stays lost. */
static int descriptor_loop(void *arg) {
    struct rig *rig = arg;
    while (!rig->end_loop) {
        if (os_await_readable(tick_fd(rig->service), 1)) {
            CHECK(tick_poll(rig->service, 0) >= 0);
        }
    }
    return 0;
}

static int alarm_loop(void *arg) {
    struct rig *rig = arg;
    while (!rig->end_loop) {
        tick_ns setting = rig->alarm.setting;
        if (setting > os_now()) {
            os_sleep(IDLE_PAUSE);
        } else if (atomic_compare_exchange_strong(&rig->alarm.setting, &setting, TICK_NEVER)) {
            CHECK(tick_poll(rig->service, 0) >= 0);
        }
    }
    return 0;
}

static int manual_loop(void *arg) {
    struct rig *rig = arg;
    while (!rig->end_loop) {
        const tick_ns before = os_now();
        os_sleep(IDLE_PAUSE);
        CHECK(tick_advance(rig->service, os_now() - before) >= 0);
    }
    return 0;
}

static int pool_loop(void *arg) {
    struct rig *rig = arg;
    while (!rig->end_pool) {
        if (!host_pool_run_one(&rig->pool)) {
            os_sleep(IDLE_PAUSE);
        }
    }
    return 0;
}

static const struct {
    const char *name;
    int (*loop)(void *rig);
} driver_table[DRIVERS] = {
    [TICK_DRIVER_DEFAULT] = {"default", NULL},      [TICK_DRIVER_TIMERFD] = {"timerfd", NULL},
    [TICK_DRIVER_POLL] = {"poll", descriptor_loop}, [TICK_DRIVER_ALARM] = {"alarm", alarm_loop},
    [TICK_DRIVER_MANUAL] = {"manual", manual_loop},
};

static const struct {
    const char *name;
    int workers;
    int host_threads;
} venue_table[VENUES] = {
    [VENUE_NO_WORKERS] = {"no workers", TICK_NO_WORKERS, 0},
    [VENUE_HOST_INLINE] = {"an inline executor", 0, 0},
    [VENUE_ONE_WORKER] = {"one worker", 1, 0},
    [VENUE_WORKERS] = {"several workers", RIG_THREADS, 0},
    [VENUE_HOST_POOL] = {"the host's pool", 0, RIG_THREADS},
    [VENUE_POLLERS] = {"polling workers", TICK_POLLING_WORKERS, 0},
};

static int loop_count(const struct rig *rig) {
    return rig->venue == VENUE_POLLERS ? RIG_THREADS : driver_table[rig->driver].loop != NULL;
}

void rig_open(struct rig *rig, tick_config config, enum venue venue) {
    if (venue == VENUE_POLLERS && !rig_exists(config.driver, venue)) {
        config.driver = TICK_DRIVER_ALARM;
    }
    test_case("%s driver, %s, queue %d", driver_table[config.driver].name, venue_table[venue].name,
              (int)config.queue);
    *rig = (struct rig){.driver = config.driver, .venue = venue, .alarm.real_time = true};
    config.workers = venue_table[venue].workers;
    if (config.driver == TICK_DRIVER_ALARM) {
        config.alarm = host_alarm_hooks(&rig->alarm);
    }
    if (config.workers == 0) {
        config.executor =
            venue == VENUE_HOST_POOL ? host_pool_hooks(&rig->pool) : host_inline_executor();
    }
    rig->service = service_open(config);
    for (int i = 0; i < venue_table[venue].host_threads; i++) {
        task_start(&rig->pool_threads[i], pool_loop, rig);
    }
    for (int i = 0; i < loop_count(rig); i++) {
        task_start(&rig->loops[i], driver_table[rig->driver].loop, rig);
    }
}

void rig_close(struct rig *rig) {
    rig->end_loop = true;
    for (int i = 0; i < loop_count(rig); i++) {
        task_join(&rig->loops[i]);
    }
    service_close(rig->service);
    rig->end_pool = true;
    for (int i = 0; i < venue_table[rig->venue].host_threads; i++) {
        task_join(&rig->pool_threads[i]);
    }
    CHECK(rig->pool.first == NULL);
}

void rig_each(unsigned drivers, unsigned venues, void (*scenario)(tick_service *service)) {
    FOR_EACH_RIG() {
        if ((drivers & ONLY(driver)) && (venues & ONLY(venue))) {
            struct rig rig;
            rig_open(&rig, (tick_config){.driver = driver}, venue);
            scenario(rig.service);
            rig_close(&rig);
        }
    }
}
