/* tick_from_timespec and tick_to_timespec. */
#include "tests/support/support.h"

#define WIDE (sizeof(time_t) == sizeof(int64_t))
#define LARGEST ((time_t)(WIDE ? INT64_MAX : INT32_MAX))

static tick_ns from(time_t seconds, long nanoseconds) {
    return tick_from_timespec((struct timespec){.tv_sec = seconds, .tv_nsec = nanoseconds});
}

static void check_to(tick_ns time, int64_t seconds, long nanoseconds) {
    CHECK_EQ(tick_to_timespec(time).tv_sec, seconds);
    CHECK_EQ(tick_to_timespec(time).tv_nsec, nanoseconds);
}

TEST(timespec, a_negative_time_has_a_positive_fraction) {
    check_to(-1, -1, 999999999);
    check_to(-TICK_S(2), -2, 0);
    check_to(TICK_S(3) + 4, 3, 4);
    CHECK_EQ(from(-1, 999999999), -1);
}

TEST(timespec, a_fraction_out_of_range_carries) {
    CHECK_EQ(from(1, 1500000000), TICK_MS(2500));
    CHECK_EQ(from(1, -1), TICK_S(1) - 1);
    CHECK_EQ(from(-1, -1500000000), -TICK_MS(2500));
}

TEST(timespec, for_ever_stays_so_and_the_ends_saturate) {
    check_to(TICK_NEVER, LARGEST, 999999999);
    CHECK_EQ(from(LARGEST, 0), TICK_NEVER);
    if (WIDE) {
        CHECK_EQ(from(LARGEST - 1, 0), TICK_NEVER);
        CHECK_EQ(from((time_t)(INT64_MAX / TICK_S(1)), 999999999), TICK_NEVER);
        CHECK_EQ(from((time_t)(INT64_MIN / TICK_S(1) - 1), 0), INT64_MIN);
        CHECK_EQ(from(-LARGEST - 1, -1), INT64_MIN);
    } else {
        check_to(TICK_NEVER - 1, LARGEST, 999999999);
        check_to(INT64_MIN, INT32_MIN, 0);
    }
}

TEST(timespec, every_time_that_fits_comes_back) {
    uint64_t random = SEED();
    const tick_ns ends[] = {INT64_MIN, INT64_MIN + 1, TICK_NEVER - 1};
    for (size_t i = 0; WIDE && i < COUNT(ends); i++) {
        CHECK_EQ(tick_from_timespec(tick_to_timespec(ends[i])), ends[i]);
    }
    for (int i = 0; i < 10000; i++) {
        const tick_ns time = (tick_ns)random_next(&random) >> ((WIDE ? 0 : 3) + i % 60);
        CHECK_EQ(tick_from_timespec(tick_to_timespec(time)), time);
    }
}
