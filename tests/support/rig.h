/* Services for tests. A rig is a service together with the host threads that its driver and its
 * executor need, so that timers fire by themselves, in real time, however it is configured. */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include "tests/support/host.h"

/* The arguments are fields of tick_config, after a struct host_alarm for ALARM_SERVICE. */
#define SERVICE(...) service_open((tick_config){__VA_ARGS__})
#define MANUAL_SERVICE(...) SERVICE(.driver = TICK_DRIVER_MANUAL, __VA_ARGS__)
#define ALARM_SERVICE(...) ALARM_SERVICE_WITH(__VA_ARGS__, .driver = TICK_DRIVER_ALARM)
#define ALARM_SERVICE_WITH(host, ...) SERVICE(.alarm = host_alarm_hooks(host), __VA_ARGS__)

tick_service *service_open(tick_config config);
void service_close(tick_service *service);
tick_stats service_stats(const tick_service *service);

/* A test that is given `service`, which is destroyed after it. */
#define SERVICE_TEST(suite, name, ...)                                                             \
    static void suite##_##name##_on(tick_service *service);                                        \
    TEST(suite, name) {                                                                            \
        tick_service *service = SERVICE(__VA_ARGS__);                                              \
        suite##_##name##_on(service);                                                              \
        service_close(service);                                                                    \
    }                                                                                              \
    static void suite##_##name##_on(tick_service *service)

#define MANUAL_TEST(suite, name) SERVICE_TEST(suite, name, .driver = TICK_DRIVER_MANUAL)

/* A test that is given a `service` with no workers, and the `alarm` whose clock it runs on. */
#define ALARM_TEST(suite, name)                                                                    \
    static void suite##_##name##_on(tick_service *service, struct host_alarm *alarm);              \
    TEST(suite, name) {                                                                            \
        struct host_alarm alarm = {0};                                                             \
        tick_service *service = ALARM_SERVICE(&alarm);                                             \
        suite##_##name##_on(service, &alarm);                                                      \
        service_close(service);                                                                    \
    }                                                                                              \
    static void suite##_##name##_on(tick_service *service, struct host_alarm *alarm)

/* Where a rig's callbacks run. */
enum venue {
    VENUE_NO_WORKERS,
    VENUE_HOST_INLINE,
    VENUE_ONE_WORKER,
    VENUE_WORKERS,
    VENUE_HOST_POOL,
    VENUE_POLLERS, /* Only under the poll and alarm drivers. */
    VENUES,
};

enum {
    DRIVERS = TICK_DRIVER_MANUAL + 1,
    QUEUES = TICK_QUEUE_HASHED + 1,
    RIG_THREADS = 3, /* Of each of the last three venues. */
};

struct rig {
    tick_service *service;
    tick_driver driver;
    enum venue venue;
    struct host_alarm alarm;
    struct host_pool pool;
    struct task loops[RIG_THREADS], pool_threads[RIG_THREADS];
    atomic_bool end_loop, end_pool;
};

bool driver_exists(tick_driver driver);
bool rig_exists(tick_driver driver, enum venue venue);

/* Repeats a statement for each `driver` that exists here, with each `venue` that it allows. */
#define FOR_EACH_RIG()                                                                             \
    for (int driver = 0; driver < DRIVERS; driver++)                                               \
        for (int venue = 0; venue < VENUES && rig_exists(driver, venue); venue++)

/* Adds the venue, and any alarm, to `config`. A driver that the venue does not allow becomes the
 * alarm driver. Names the rig as the test's case. */
void rig_open(struct rig *rig, tick_config config, enum venue venue);
void rig_close(struct rig *rig);

/* Sets of drivers and of venues, for rig_each. */
#define ONLY(member) (1U << (member))
#define ALL (~0U)
#define TICK_THREADS (ONLY(TICK_DRIVER_DEFAULT) | ONLY(TICK_DRIVER_TIMERFD))
#define REAL_CLOCKS (~ONLY(TICK_DRIVER_MANUAL))
#define MANY_THREADS (ONLY(VENUE_WORKERS) | ONLY(VENUE_HOST_POOL) | ONLY(VENUE_POLLERS))
#define POOLS (MANY_THREADS | ONLY(VENUE_ONE_WORKER))
#define OWN_WORKERS (ONLY(VENUE_ONE_WORKER) | ONLY(VENUE_WORKERS))

void rig_each(unsigned drivers, unsigned venues, void (*scenario)(tick_service *service));

/* A test that is run with the `service` of each rig that has one of these drivers and venues. */
#define RIG_TEST(suite, name, drivers, venues)                                                     \
    static void suite##_##name##_on(tick_service *service);                                        \
    TEST(suite, name) {                                                                            \
        rig_each(drivers, venues, suite##_##name##_on);                                            \
    }                                                                                              \
    static void suite##_##name##_on(tick_service *service)

#endif
