/* Changing the period of a timer that was started without one. */
#include "tests/support/support.h"

MANUAL_TEST(set_period, of_zero_leaves_a_one_shot_as_it_is) {
    atomic_int fired = 0;
    tick_timer timer;
    CHECK_OK(tick_after(service, 5, count_firing, &fired, &timer));
    CHECK_OK(tick_set_period(service, timer, 0));
    CHECK_EQ(tick_advance(service, 4), 0);
    CHECK_EQ(tick_advance(service, HOUR), 1);
}
