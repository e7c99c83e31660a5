/* What has come and gone leaves nothing to walk through: threads, services and spikes. */
#include "tests/unit/parts.h"

enum { THREADS = 200, SERVICES = 3 * DIRECTORY_INLINE };

static size_t ring_length(const struct ring *ring) {
    size_t length = 0;
    for (const struct ring *link = ring->next; link != ring; link = link->next) {
        length++;
    }
    return length;
}

static atomic_int arrived;

/* All are alive at once, so that none can use another's record. */
static int arm_in_each(void *services) {
    for (int i = 0; i < SERVICES; i++) {
        CHECK_OK(tick_after(((tick_service **)services)[i], 1, do_nothing, NULL, NULL));
    }
    arrived++;
    AWAIT(arrived >= THREADS);
    return 0;
}

TEST(history, threads_that_have_exited_leave_only_their_timers_and_counts) {
    tick_service *services[SERVICES];
    for (int i = 0; i < SERVICES; i++) {
        services[i] = MANUAL_SERVICE(.workers = 0);
    }
    struct task *tasks = NEW(struct task, THREADS);
    for (int i = 0; i < THREADS; i++) {
        task_start(&tasks[i], arm_in_each, services);
    }
    for (int i = 0; i < THREADS; i++) {
        task_join(&tasks[i]);
    }
    for (int i = 0; i < SERVICES; i++) {
        CHECK_EQ(ring_length(&services[i]->core.locals.all), 1);
        CHECK_EQ(table_used(&services[i]->core.table), THREADS);
        CHECK_EQ(service_stats(services[i]).pending, THREADS);
        CHECK_EQ(tick_advance(services[i], 1), THREADS);
        service_close(services[i]);
    }
}

TEST(history, a_thread_keeps_one_record_in_each_of_many_services_whose_numbers_are_reused) {
    tick_service *services[SERVICES] = {0};
    arrived = THREADS;
    for (int round = 0; round < 3 * SERVICES; round++) {
        for (int i = 0; i < SERVICES; i++) {
            if (services[i] == NULL || i == round % SERVICES) {
                service_close(services[i]);
                services[i] = MANUAL_SERVICE(.workers = 0);
            }
        }
        arm_in_each(services);
    }
    for (int i = 0; i < SERVICES; i++) {
        CHECK(local_known(&services[i]->core.locals) != NULL);
        CHECK_EQ(ring_length(&services[i]->core.locals.all), 2);
        CHECK(services[i]->core.locals.number < SERVICES);
        service_close(services[i]);
    }
}

static size_t slots_to_walk(const struct table *table) {
    size_t count = 0;
    for (uint32_t index = table_next(table, 0); index != NO_INDEX;
         index = table_next(table, index + 1)) {
        count++;
    }
    return count;
}

/* The host polls only when it is asked to. */
ALARM_TEST(history, a_spike_leaves_one_page_of_slots_for_each_survivor) {
    enum { TIMERS = 150000, SURVIVORS = TIMERS / 500 };
    const tick_timer *timers =
        start_many(service, TIMERS, (tick_spec){never_fires, .when = HOUR}, 1000);
    const uint64_t peak = service_stats(service).memory_bytes;
    for (int i = 0; i < TIMERS; i++) {
        CHECK(i % 500 == 0 || tick_cancel(service, timers[i]));
    }
    while (alarm->setting < TICK_S(3)) {
        alarm->now = alarm->setting;
        CHECK_EQ(tick_poll(service, 64), 0);
    }
    CHECK_BETWEEN(slots_to_walk(&service->core.table), SURVIVORS, (SURVIVORS + 48) * BLOCK_SLOTS);
    CHECK_BETWEEN(service_stats(service).memory_bytes, 1, peak / 2);
    CHECK_EQ(alarm->setting, HOUR);
}

/* Nothing ever polls. */
ALARM_TEST(history, whoever_cancels_a_large_spike_gives_its_memory_back) {
    enum { TIMERS = 600000 };
    const tick_timer *timers =
        start_many(service, TIMERS, (tick_spec){never_fires, .when = HOUR}, 0);
    for (int i = 0; i < TIMERS; i++) {
        CHECK(tick_cancel(service, timers[i]));
    }
    CHECK_BETWEEN(service_stats(service).memory_bytes, 1, 12 * MB);
    CHECK(alarm->setting < TICK_S(1));
}

static bool cancel_visited(void *service, const tick_info *info) {
    return tick_cancel(service, info->timer);
}

ALARM_TEST(history, so_does_whoever_cancels_it_while_listing_the_timers) {
    start_many(service, 600000, (tick_spec){never_fires, .when = HOUR}, 0);
    CHECK_OK(tick_for_each(service, cancel_visited, service));
    CHECK_BETWEEN(service_stats(service).memory_bytes, 1, 12 * MB);
    CHECK(alarm->setting < TICK_S(1));
}

TEST(history, the_pages_of_stale_jobs_go_back_once_the_host_has_run_them) {
    enum { TIMERS = 40000 };
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
    const tick_timer *timers = start_many(service, TIMERS, (tick_spec){.callback = never_fires}, 0);
    CHECK_EQ(tick_poll(service, 0), TIMERS);
    for (int i = 0; i < TIMERS; i++) {
        CHECK(tick_cancel(service, timers[i]));
    }
    do {
        while (alarm.setting != TICK_NEVER) {
            alarm.now = time_max(alarm.now, alarm.setting);
            CHECK_EQ(tick_poll(service, 0), 0);
        }
    } while (host_pool_run_one(&pool));
    CHECK_BETWEEN(service_stats(service).memory_bytes, 1, 2 * MB);
    service_close(service);
}

static const tick_timer *doomed;

static int cancel_the_doomed(void *service) {
    for (int i = 0; i < 100000; i++) {
        CHECK(tick_cancel(service, doomed[i]));
    }
    return 0;
}

ALARM_TEST(history, a_thread_that_only_cancels_never_sets_the_hosts_alarm) {
    doomed = start_many(service, 100000, (tick_spec){never_fires, .when = HOUR}, TICK_S(1));
    const int sets = alarm->sets;
    run_on_threads(1, cancel_the_doomed, service);
    CHECK_EQ(alarm->sets, sets);
}
