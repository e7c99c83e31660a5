/* Jitter, which spreads firings out, and leeway, which gathers them. */
#define EVERY_KIND
#include "tests/support/support.h"

#define KEEPALIVE TICK_S(30)
#define SPREAD TICK_S(10)

enum { BINS = 20 };

static void count_in_bin(void *arg, const tick_event *event) {
    int *bins = arg;
    const tick_ns offset = event->deadline % KEEPALIVE;
    CHECK_BETWEEN(offset, 0, SPREAD);
    CHECK_EQ(tick_now(event->service), event->deadline);
    bins[offset * BINS / (SPREAD + 1)]++;
}

MANUAL_TEST(jitter, spreads_100000_equal_keepalives_evenly) {
    enum {
        TIMERS = 100000,
        SHARE = TIMERS / BINS,
        SLACK = SHARE / 10 /* 7 deviations. */
    };
    int *bins = NEW(int, BINS);
    const tick_spec spec = {.callback = count_in_bin,
                            .arg = bins,
                            .when = KEEPALIVE,
                            .period = KEEPALIVE,
                            .jitter = SPREAD};
    start_many(service, TIMERS, spec, 0);
    CHECK_EQ(tick_advance(service, SPREAD), 0);
    for (int round = 0; round < 2; round++) {
        CHECK_EQ(tick_advance(service, KEEPALIVE), TIMERS);
        for (int bin = 0; bin < BINS; bin++) {
            CHECK_BETWEEN(bins[bin], SHARE - SLACK, SHARE + SLACK);
            bins[bin] = 0;
        }
    }
}

MANUAL_TEST(jitter, is_fresh_for_each_firing_reaches_both_ends_and_does_not_accumulate) {
    enum { PERIOD = 100, JITTER = 3 };
    const uint64_t kinds[] = {0, TICK_CATCH_UP};
    for (size_t kind = 0; kind < COUNT(kinds); kind++) {
        int seen[JITTER + 1] = {0};
        const tick_ns first = tick_now(service);
        const struct probe *probe =
            START(service, .period = PERIOD, .jitter = JITTER, .flags = kinds[kind]);
        for (tick_ns k = 0; k < 400; k++) {
            const tick_ns deadline = probe_deadline(probe);
            CHECK_BETWEEN(deadline - first - k * PERIOD, 0, JITTER);
            seen[deadline - first - k * PERIOD]++;
            CHECK_EQ(tick_next_deadline(service), deadline);
            CHECK_EQ(tick_advance(service, deadline - tick_now(service)), 1);
        }
        for (int offset = 0; offset <= JITTER; offset++) {
            CHECK(seen[offset] > 0);
        }
        CHECK(tick_cancel(service, probe->timer));
    }
}

MANUAL_TEST(jitter, applies_to_resets_and_to_fixed_delays) {
    const struct probe *probe =
        START(service, .period = HOUR, .jitter = SPREAD, .flags = TICK_DISARMED | TICK_FIXED_DELAY);
    CHECK_OK(tick_reset(service, probe->timer, HOUR));
    const tick_ns replaced = probe_deadline(probe);
    CHECK_OK(tick_reset(service, probe->timer, HOUR));
    const tick_ns first = probe_deadline(probe);
    CHECK(first != replaced);
    CHECK_BETWEEN(first, HOUR + 1, HOUR + SPREAD);
    CHECK_EQ(tick_advance(service, first), 1);
    CHECK_FIRED(probe, first);
    CHECK_BETWEEN(probe_deadline(probe) - first, HOUR + 1, HOUR + SPREAD);
}

MANUAL_TEST(jitter, saturates) {
    for (int i = 0; i < 100; i++) {
        const struct probe *probe = START(service, .when = 2 * CENTURY, .jitter = TICK_NEVER);
        CHECK(probe_deadline(probe) >= 2 * CENTURY);
    }
}

/* A digest of the first jitters that a service draws. */
static tick_ns draw(tick_driver driver, uint64_t seed) {
    tick_service *service = SERVICE(.driver = driver, .seed = seed,
                                    .alarm = host_alarm_hooks(NEW(struct host_alarm, 1)));
    tick_ns digest = 0;
    for (int i = 1; i <= 10; i++) {
        digest += i * probe_deadline(START(service, .jitter = HOUR));
    }
    service_close(service);
    return digest;
}

TEST(jitter, follows_the_seed) {
    CHECK_EQ(draw(TICK_DRIVER_ALARM, 1), draw(TICK_DRIVER_ALARM, 1));
    CHECK(draw(TICK_DRIVER_ALARM, 1) != draw(TICK_DRIVER_ALARM, 2));
    CHECK(draw(TICK_DRIVER_MANUAL, 1) != draw(TICK_DRIVER_MANUAL, 2));
}

TEST(jitter, the_default_seed_is_random_except_on_the_manual_clock) {
    CHECK(draw(TICK_DRIVER_ALARM, 0) != draw(TICK_DRIVER_ALARM, 0));
    CHECK_EQ(draw(TICK_DRIVER_MANUAL, 0), draw(TICK_DRIVER_MANUAL, 0));
}

enum { SCATTERED = 500 };

/* How often a punctual alarm goes off for timers about a millisecond apart. */
static int count_wakeups(tick_ns leeway) {
    const tick_ns gap = TICK_MS(1) + 7;
    struct host_alarm alarm = {0};
    tick_service *service = ALARM_SERVICE(&alarm);
    const struct probe *probes[SCATTERED];
    for (int i = 0; i < SCATTERED; i++) {
        probes[i] = START(service, .when = (i + 1) * gap, .leeway = leeway);
    }
    int wakeups = 0;
    for (; alarm.setting != TICK_NEVER; wakeups++) {
        alarm.now = alarm.setting;
        CHECK(tick_poll(service, 0) > 0);
    }
    for (int i = 0; i < SCATTERED; i++) {
        CHECK_FIRED(probes[i], (i + 1) * gap);
        CHECK_BETWEEN(probes[i]->firings[0].now - (i + 1) * gap, 0, leeway);
    }
    service_close(service);
    return wakeups;
}

TEST(leeway, cuts_wakeups_and_is_never_exceeded) {
    CHECK_EQ(count_wakeups(0), SCATTERED);
    CHECK_EQ(count_wakeups(1), SCATTERED);
    CHECK_BETWEEN(count_wakeups(TICK_MS(50)), 1, SCATTERED / 20);
}

ALARM_TEST(leeway, delays_no_other_timer_and_causes_no_drift) {
    const struct probe *lax = START(service, .when = 1001, .period = 1000, .leeway = 500);
    const struct probe *strict = START(service, .when = 1002);
    while (lax->finished < 3) {
        alarm->now = alarm->setting;
        CHECK(tick_poll(service, 0) >= 0);
    }
    CHECK_FIRED(lax, 1001, 2001, 3001);
    CHECK_EQ(strict->firings[0].now, 1002);
}

MANUAL_TEST(leeway, is_ignored_on_the_manual_clock) {
    const struct probe *lax = START(service, .when = 1001, .leeway = HOUR);
    const struct probe *strict = START(service, .when = 1002);
    CHECK_EQ(tick_next_deadline(service), 1001);
    CHECK_EQ(tick_advance(service, 1002), 2);
    CHECK_EQ(lax->firings[0].now, 1001);
    CHECK(lax->firings[0].order < strict->firings[0].order);
}
