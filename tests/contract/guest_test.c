/* Several services in one process, and host threads that come and go. */
#define EVERY_KIND
#include "tests/support/support.h"

TEST(services, many_at_once_share_threads_but_nothing_else) {
    enum { SERVICES = 40 };
    const struct probe *probes[SERVICES];
    for (int i = 0; i < SERVICES; i++) {
        probes[i] = START(MANUAL_SERVICE(), .when = 10);
    }
    for (int i = 0; i < SERVICES; i++) {
        tick_service *service = probes[i]->service;
        CHECK(!tick_cancel(service, probes[(i + 1) % SERVICES]->timer));
        START(service, .when = 20);
        CHECK_EQ(tick_now(service), 0);
        CHECK_EQ(tick_advance(service, 20), 2);
        CHECK_EQ(service_stats(service).scheduled, 2);
        service_close(service);
    }
}

static void bounce(void *arg, const tick_event *event) {
    tick_service *other = arg;
    const int result = tick_after(other, 0, bounce, event->service, NULL);
    CHECK(result == 0 || result == -ECANCELED);
}

RIG_TEST(services, callbacks_may_use_another_service, REAL_CLOCKS, ONLY(VENUE_WORKERS)) {
    tick_service *other = SERVICE(.workers = TICK_NO_WORKERS);
    CHECK_OK(tick_after(service, 0, bounce, other, NULL));
    AWAIT(service_stats(other).fired >= 20);
    CHECK_OK(tick_service_stop(service, TICK_NEVER));
    service_close(other);
}

static int create_use_and_destroy(void *unused) {
    (void)unused;
    for (int i = 0; i < 20; i++) {
        atomic_int fired = 0;
        tick_service *service = SERVICE(.workers = 1);
        CHECK_OK(tick_after(service, 0, count_firing, &fired, NULL));
        AWAIT(fired);
        service_close(service);
    }
    return 1;
}

TEST(services, may_be_created_and_destroyed_on_several_threads_at_once) {
    CHECK_EQ(run_on_threads(4, create_use_and_destroy, NULL), 4);
}

struct visit {
    tick_service *_Atomic service; /* The visitor takes this, arms a timer and clears it. */
    atomic_bool leave;
    atomic_int fired;
};

static int visit_each_service(void *arg) {
    struct visit *visit = arg;
    for (;;) {
        AWAIT(visit->service || visit->leave);
        if (!visit->service) {
            return 0;
        }
        CHECK_OK(tick_after(visit->service, 1, count_firing, &visit->fired, NULL));
        visit->service = NULL;
    }
}

/* A new service tends to get the address of the last, which a thread must not take for the same. */
TEST(threads, may_outlive_one_service_after_another) {
    struct ledger ledger = {0};
    struct visit visit = {.leave = false};
    struct task visitor;
    task_start(&visitor, visit_each_service, &visit);
    for (int i = 0; i < 20; i++) {
        tick_service *service = MANUAL_SERVICE(.allocator = ledger_hooks(&ledger));
        visit.service = service;
        AWAIT(!visit.service);
        CHECK_EQ(tick_advance(service, 1), 1);
        service_close(service);
        CHECK_EQ(ledger.bytes, 0);
    }
    visit.leave = true;
    task_join(&visitor);
    CHECK_EQ(visit.fired, 20);
    CHECK_EQ(ledger.bytes, 0);
}

RIG_TEST(threads, a_timer_outlives_the_thread_that_armed_it, ALL, ONLY(VENUE_ONE_WORKER)) {
    struct visit visit = {.service = service, .leave = true};
    struct probe *gatekeeper = START(service, .flags = TICK_DIRECT, .arg = HELD);
    AWAIT(gatekeeper->started);
    run_on_threads(1, visit_each_service, &visit);
    latch_open(&gatekeeper->gate);
    AWAIT(visit.fired);
}

TEST(threads, may_exit_while_their_service_is_being_destroyed) {
    uint64_t random = SEED();
    REPEAT_FOR(TICK_MS(200)) {
        tick_service *service = MANUAL_SERVICE();
        struct visit visit = {.service = service, .leave = true};
        struct task visitor;
        task_start(&visitor, visit_each_service, &visit);
        AWAIT(!visit.service);
        busy_wait(random_magnitude(&random, TICK_US(20)));
        service_close(service);
        CHECK_OK(task_join(&visitor));
    }
}

enum { BATCH = 5000, BATCHES = SCALED(200) };

struct relay {
    tick_service *service;
    tick_timer timers[BATCH];
    atomic_int armed, cancelled; /* Batches. */
};

static int only_cancel(void *arg) {
    struct relay *relay = arg;
    for (; relay->cancelled < BATCHES; relay->cancelled++) {
        AWAIT(relay->armed > relay->cancelled);
        for (int i = 0; i < BATCH; i++) {
            CHECK(tick_cancel(relay->service, relay->timers[i]));
        }
    }
    return 0;
}

TEST(threads, memory_finds_its_way_back_from_one_that_only_cancels) {
    struct ledger ledger = {.cap = 4 * MB};
    struct relay *relay = NEW(struct relay, 1);
    struct task canceller;
    relay->service = MANUAL_SERVICE(.allocator = ledger_hooks(&ledger));
    task_start(&canceller, only_cancel, relay);
    while (relay->armed < BATCHES) {
        for (int i = 0; i < BATCH; i++) {
            CHECK_OK(tick_after(relay->service, HOUR, never_fires, NULL, &relay->timers[i]));
        }
        relay->armed++;
        AWAIT(relay->cancelled == relay->armed);
    }
    task_join(&canceller);
    CHECK_EQ(ledger.refusals, 0);
    service_close(relay->service);
}
