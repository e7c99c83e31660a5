/* Reusing a reading of the clock, with a counter and a clock that the test moves. */
#include "timer/thread/slack.h"

#include "platform/cycles.h"
#include "tests/unit/parts.h"

#define SLACK TICK_MS(1)

static struct slack slack;
static struct reading reading;
static int64_t now, last_origin;
static uint64_t cycles;
static int clock_reads;

static void begin(void) {
    reading = (struct reading){0};
    now = HOUR;
    cycles = UINT64_MAX - 100000; /* It wraps round early on. */
    last_origin = clock_reads = 0;
    slack_init(&slack, SLACK, cycles - TICK_S(3), now - TICK_S(1));
}

/* Lets time pass, with the tick thread on time, and then arms: never early, never later than the
 * slack allows, and never before the thread's last. */
static void arm_after(int64_t elapsed, int64_t counted) {
    now += elapsed;
    cycles += (uint64_t)counted;
    slack_expire(&slack, now);
    if (!slack_reuse(&slack, &reading, cycles)) {
        slack_refresh(&slack, &reading, cycles, now, cycles + 1);
        clock_reads++;
    }
    CHECK_BETWEEN(reading.bound, time_max(now, last_origin), now + SLACK);
    last_origin = reading.bound;
}

TEST(slack, a_steady_counter_of_any_rate_spares_most_readings) {
    uint64_t seed = SEED();
    for (int64_t per_step = 1; per_step <= 20; per_step++) {
        begin();
        for (int i = 0; i < 10000; i++) {
            const int64_t steps = random_magnitude(&seed, 1000);
            arm_after(steps * CYCLE_NS_MOST, steps * per_step);
        }
        CHECK_BETWEEN(clock_reads, 1, 500);
    }
}

TEST(slack, a_counter_that_jumps_stands_still_or_is_missing_is_not_believed) {
    const int64_t counted[] = {INT64_C(1) << 40, 0, -1, -400, -(INT64_C(1) << 40)};
    for (size_t i = 0; i < COUNT(counted); i++) {
        test_case("case %zu", i);
        begin();
        arm_after(1, 3);
        arm_after(200, 600);
        CHECK_EQ(clock_reads, 1);
        arm_after(5 * SLACK, counted[i]);
        CHECK_EQ(clock_reads, 2);
    }
}

/* It restarts during a suspend, or the thread moves to a core whose counter is far behind. */
TEST(slack, a_counter_that_comes_back_into_the_window_finds_the_reading_expired) {
    begin();
    arm_after(1, 3);
    arm_after(TICK_S(1), 300);
    CHECK_EQ(clock_reads, 2);
}

TEST(slack, a_counter_that_is_caught_out_is_never_used_again) {
    begin();
    arm_after(1, 3);
    arm_after(10 * SLACK, SLACK / CYCLE_NS_MOST);
    for (int i = 0; i < 100; i++) {
        arm_after(100, 300);
    }
    CHECK_EQ(clock_reads, 102);
}

/* As under a wrapper that speeds the clock up. */
TEST(slack, a_counter_that_is_too_slow_from_the_start_is_never_used) {
    for (int64_t step = 100; step <= SLACK; step *= 10) {
        begin();
        slack_init(&slack, SLACK, cycles, now);
        for (int i = 0; i < 1000; i++) {
            arm_after(step, step / 50);
        }
        CHECK_EQ(clock_reads, 1000);
    }
}
